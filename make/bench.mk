# SPDX-License-Identifier: GPL-2.0-only
# `make bench` measures the probes, the sampler and the decoder; BENCH='speed scale' runs only some parts.

BENCH_BUILD := $(BUILD)/scripts/bench
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard scripts/bench/*.c))

.PHONY: bench bench-programs

bench:
	scripts/setup build lab bench
	$(MAKE) bench-programs
	PTSNAP_BUILD=$(abspath $(BUILD)) scripts/bench/run $(BENCH)

bench-programs: all $(BENCH_PROGRAMS) $(addprefix $(BENCH_BUILD)/,parts_rust chores errands) \
	$(addprefix $(BUILD)/tests/workloads/,parts parts_cxx parts_go inlined_cxx)

# perf 7.3 cannot unwind through what lld links, and that is rustc's default.
$(BENCH_BUILD)/parts_rust: tests/workloads/parts_rust.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -O -g -C link-arg=-fuse-ld=bfd -o $@ $<

$(BENCH_BUILD)/%: scripts/bench/%.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

$(BENCH_BUILD)/%: scripts/bench/%.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -O -D warnings -o $@ $<

$(BENCH_BUILD)/landing: PROTECTION = branch
$(BENCH_BUILD)/unpack $(BENCH_BUILD)/drain: $(LIBRARY)
$(BENCH_BUILD)/unpack $(BENCH_BUILD)/drain: BENCH_LIBS = $(LIBRARY) $(LIBS)
$(BENCH_BUILD)/libipt_count: BENCH_LIBS = -lipt
$(BENCH_BUILD)/cost: BENCH_LIBS = -lbpf

$(BENCH_BUILD)/%: scripts/bench/%.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(PT_CPPFLAGS) $(PT_CFLAGS) -fcf-protection=$(or $(PROTECTION),none) $(LDFLAGS) -o $@ $< $(BENCH_LIBS)
