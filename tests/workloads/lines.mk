# SPDX-License-Identifier: GPL-2.0-only
# Later builds of lines.c: lines.N does N% more in checksum(), and has its code elsewhere.
TEST_PROGRAMS += $(addprefix $(BUILD)/tests/workloads/lines.,1 400)

$(BUILD)/tests/workloads/lines.%: tests/workloads/lines.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -no-pie -DGROWTH=$* -o $@ $<
