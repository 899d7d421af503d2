# SPDX-License-Identifier: GPL-2.0-only
# The workloads in Go and Rust.
TEST_PROGRAMS += $(addprefix $(BUILD)/,$(basename \
	$(wildcard tests/workloads/*.go tests/workloads/*.rs)))

$(BUILD)/tests/workloads/%: tests/workloads/%.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

$(BUILD)/tests/workloads/%: tests/workloads/%.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -O -g -D warnings -o $@ $<
