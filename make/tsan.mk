# SPDX-License-Identifier: GPL-2.0-only
# `make tsan` reads traces from the lab with a decoder that ThreadSanitizer watches.

.PHONY: tsan

# The fences that gcc warns of are the recorder's, for the kernel's rings. ThreadSanitizer cannot
# lay out its shadow memory under the widest address randomisation.
tsan: all $(BUILD)/tests/workloads/rounds
	$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread -Wno-tsan' all
	TSAN_OPTIONS=halt_on_error=1 PTSNAP_READER='setarch -R $(abspath $(BUILD))/tsan/ptsnap' \
		tests/vm/run tests/vm/jobs.bats
