# SPDX-License-Identifier: GPL-2.0-only
# Each tests/fuzz/NAME_fuzz.c under libFuzzer, ASan and UBSan. FUZZ='pt script' picks some.
#
# A target starts from the files in tests/fuzz/NAME.seeds/ and those that FUZZ_SEEDS_NAME lists,
# which may be built; it uses tests/fuzz/NAME.dict if there is one, and FUZZ_FLAGS_NAME.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60
FUZZ_RUNS ?= 20000
FUZZ_BRIEF_FLAGS = -seed=1 -runs=$(FUZZ_RUNS) -reload=0 -use_cmp=0 -use_memmem=0
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all

fuzz_seeds = $(sort $(wildcard tests/fuzz/$(1).seeds/*) $(FUZZ_SEEDS_$(1)))

# $(call fuzz_run,NAME,CORPUS,FLAGS,PREFIX): prints the last line of a run, or its end if it failed.
define fuzz_run
	@mkdir -p $(2) $(FUZZ_BUILD)/findings
	@seeds=$$(echo $(call fuzz_seeds,$(1)) | tr ' ' ,); \
	$(4) $(FUZZ_BUILD)/tests/fuzz/$(1)_fuzz -rss_limit_mb=1024 -timeout=60 -close_fd_mask=3 \
		-artifact_prefix=$(FUZZ_BUILD)/findings/$(1)- $${seeds:+-seed_inputs=$$seeds} \
		$(addprefix -dict=,$(wildcard tests/fuzz/$(1).dict)) $(FUZZ_FLAGS_$(1)) $(3) $(2) \
		2>$(2).log || { tail -n 80 $(2).log; exit 1; }
	@echo "  FUZZ $(1): $$(tail -n 1 $(2).log)"
endef

.PHONY: fuzz fuzz-brief fuzz-programs

fuzz: $(addprefix fuzz/,$(FUZZ))
# Not etm: what it finds may be in OpenCSD, whose version is the machine's.
fuzz-brief: $(addprefix fuzz-brief/,$(filter-out etm,$(FUZZ)))

fuzz-programs:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZ:%=$(FUZZ_BUILD)/tests/fuzz/%_fuzz)

# Not PIE: older sanitizers cannot start where the kernel randomises many bits of an address.
$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(LIBRARY)
	@$(CC) $(PT_CFLAGS) -fsanitize=fuzzer -no-pie $(LDFLAGS) -o $@ $^ $(LIBS)

.PRECIOUS: $(BUILD)/%.o
-include $(wildcard $(BUILD)/tests/fuzz/*.d)

# Freed memory that ASan holds back counts against the limit.
fuzz fuzz-brief: export ASAN_OPTIONS ?= quarantine_size_mb=64
fuzz fuzz-brief: export LSAN_OPTIONS ?= suppressions=tests/fuzz/leaks.supp:print_suppressions=0

.SECONDEXPANSION:

# The corpus grows from one run to the next.
fuzz/%: fuzz-programs $$(call fuzz_seeds,$$*)
	$(call fuzz_run,$*,$(FUZZ_BUILD)/corpus/$*,-max_total_time=$(FUZZ_SECONDS))

# The same inputs every time: no clock, no old corpus, no random addresses, no compared values.
fuzz-brief/%: fuzz-programs $$(call fuzz_seeds,$$*)
	@rm -rf $(FUZZ_BUILD)/brief/$*
	$(call fuzz_run,$*,$(FUZZ_BUILD)/brief/$*,$(FUZZ_BRIEF_FLAGS),setarch -R)
