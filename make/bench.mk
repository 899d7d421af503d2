# SPDX-License-Identifier: GPL-2.0-only
# `make bench` measures the sampler and the decoder; BENCH='speed scale' runs only some parts.

BENCH_BUILD := $(BUILD)/scripts/bench
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard scripts/bench/*.c))

.PHONY: bench bench-programs

bench:
	scripts/setup build lab bench
	$(MAKE) bench-programs $(addprefix $(BUILD)/tests/workloads/parts,_cxx _rust _go) \
		$(BUILD)/tests/workloads/parts
	PTSNAP_BUILD=$(abspath $(BUILD)) scripts/bench/run $(BENCH)

bench-programs: all $(BENCH_PROGRAMS)

$(BENCH_BUILD)/unpack: $(LIBRARY)
$(BENCH_BUILD)/unpack: BENCH_LIBS = $(LIBRARY) $(LIBS)
$(BENCH_BUILD)/libipt_count: BENCH_LIBS = -lipt
$(BENCH_BUILD)/cost: BENCH_LIBS = -lbpf

$(BENCH_BUILD)/%: scripts/bench/%.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(PT_CPPFLAGS) $(PT_CFLAGS) -fcf-protection=none $(LDFLAGS) -o $@ $< $(BENCH_LIBS)
