# SPDX-License-Identifier: GPL-2.0-only
# The demo's functions keep their names and arguments, and no request waits for the dynamic linker.
$(BUILD)/tests/workloads/server: WORKLOAD_FLAGS += -fno-ipa-cp -fno-ipa-sra -Wl,-z,now
