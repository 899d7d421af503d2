# SPDX-License-Identifier: GPL-2.0-only
# A later build of the same program.

TEST_PROGRAMS += $(BUILD)/tests/workloads/timed_second

$(BUILD)/tests/workloads/timed_second: tests/workloads/timed.c tests/workloads/dialogue.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -DSECOND_BUILD -o $@ $<
