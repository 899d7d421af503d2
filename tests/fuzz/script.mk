# SPDX-License-Identifier: GPL-2.0-only
FUZZ_SEEDS_script := $(wildcard scripts/examples/*.pts)
FUZZ_FLAGS_script := -max_len=2048
