# SPDX-License-Identifier: GPL-2.0-only
TEST_PROGRAMS += $(BUILD)/tests/workloads/growing_stacks

$(BUILD)/tests/workloads/growing_stacks: tests/workloads/growing_stacks.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<
