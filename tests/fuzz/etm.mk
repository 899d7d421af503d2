# SPDX-License-Identifier: GPL-2.0-only
# Leaks are checked once, at the end: the one in leaks.supp would start a check after each input.
FUZZ_FLAGS_etm := -max_len=2048 -len_control=0 -detect_leaks=0
