# SPDX-License-Identifier: GPL-2.0-only
# What the tests of the emulator need.

TEST_PROGRAMS += $(BUILD)/tests/tools/libipt_replay $(BUILD)/tests/workloads/flows32

$(BUILD)/tests/tools/libipt_replay: tests/tools/libipt_replay.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -Wno-unused-parameter -o $@ $< -lipt

$(BUILD)/tests/workloads/flows32: tests/workloads/flows.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -m32 -o $@ $<
