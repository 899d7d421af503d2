# SPDX-License-Identifier: GPL-2.0-only
# Lazy binding would make the first request part from the others in the dynamic linker.
$(BUILD)/tests/workloads/causes: WORKLOAD_FLAGS += -Wl,-z,now
