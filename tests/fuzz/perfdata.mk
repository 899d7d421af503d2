# SPDX-License-Identifier: GPL-2.0-only
# The seeds of perfdata_fuzz: the kept captures, and a made-up file of perf's.

FUZZ_SEEDS_perfdata := $(wildcard tests/fixtures/*.data) $(BUILD)/tests/fuzz/perfdata_seed.data
FUZZ_FLAGS_perfdata := -max_len=24576

-include $(BUILD)/tests/fuzz/perfdata_seed.d

$(BUILD)/tests/fuzz/perfdata_seed: $(BUILD)/tests/fuzz/perfdata_seed.o \
		$(BUILD)/tests/unit/perf_file.o $(LIBRARY)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/tests/fuzz/perfdata_seed.data: $(BUILD)/tests/fuzz/perfdata_seed
	@$< >$@
