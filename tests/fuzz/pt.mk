# SPDX-License-Identifier: GPL-2.0-only
# The Intel PT fuzz target borrows the unit tests' stand-in for a process.

$(BUILD)/tests/fuzz/pt_fuzz: $(BUILD)/tests/unit/pt_rig.o
FUZZ_FLAGS_pt := -max_len=600 -len_control=0
