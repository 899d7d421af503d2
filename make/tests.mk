# SPDX-License-Identifier: GPL-2.0-only
# The tests, and the programs that they trace. Each *.mk in tests/ may add to TEST_PROGRAMS.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
WORKLOAD_PROGRAMS := $(addprefix $(BUILD)/,$(basename $(wildcard tests/workloads/*.c tests/workloads/*.cc)))
WORKLOAD_FLAGS = -O2 -g -pthread -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror
TEST_PROGRAMS := $(WORKLOAD_PROGRAMS)
# How many files of VM tests run at a time. Each has its own machines.
TEST_JOBS ?= 2

include $(sort $(wildcard tests/*/*.mk))
-include $(wildcard $(BUILD)/tests/unit/*.d)

.PHONY: test test-programs test-unit test-golden test-vm test-arm64 test-outside test-fleet test-runtimes check
.SECONDARY: $(UNIT_TESTS:=.o) $(UNIT_SUPPORT)

test:
	scripts/setup build lab test
	$(MAKE) -j$$(nproc) test-programs $(UNIT_TESTS)
	$(MAKE) test-unit test-golden test-vm

# What needs no VM and no download, for use between edits.
check:
	@$(MAKE) -j$$(nproc) --output-sync check-format check-includes test-programs $(UNIT_TESTS)
	@$(MAKE) test-unit test-golden

test-programs: all $(TEST_PROGRAMS)

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do echo "# $$test"; $$test; done

test-golden: test-programs
	PTSNAP_BUILD=$(abspath $(BUILD)) bats --timing --print-output-on-failure --jobs $(TEST_JOBS) \
		--no-parallelize-within-files tests/golden

test-vm: test-programs
	PTSNAP_TEST_JOBS=$(TEST_JOBS) tests/vm/run

test-arm64: test-programs
	scripts/setup arm64
	PTSNAP_BUILD=$(abspath $(BUILD)) tests/arm64/run

# These need other projects' files; docs/architecture.md says which variable names each.
test-outside: test-programs
	PTSNAP_BUILD=$(abspath $(BUILD)) bats --timing --print-output-on-failure tests/outside

SQL_ENGINES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ptsnap/sql-engines

test-fleet: test-programs
	test -d $(SQL_ENGINES) || micromamba create -y -q -p $(SQL_ENGINES) -c conda-forge duckdb-cli pyspark openjdk=17
	PTSNAP_BUILD=$(abspath $(BUILD)) micromamba run -p $(SQL_ENGINES) \
		bats --timing --print-output-on-failure tests/fleet

RUNTIMES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ptsnap/runtimes

test-runtimes: all
	test -d $(RUNTIMES) || micromamba create -y -q -p $(RUNTIMES) -c conda-forge python=3.13 openjdk=17
	PTSNAP_BUILD=$(abspath $(BUILD)) micromamba run -p $(RUNTIMES) \
		bats --timing --print-output-on-failure tests/runtimes

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/tests/unit/support.a $(LIBRARY)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka -lipt

$(BUILD)/tests/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/tests/workloads/%: tests/workloads/%.cc $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -o $@ $<
