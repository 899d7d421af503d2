# SPDX-License-Identifier: GPL-2.0-only
# `ptsnap doctor --selftest` traces these functions by name, and dynamic symbols survive strip.

$(BUILD)/ptsnap: LIBS += -Wl,--export-dynamic-symbol='selftest_known_*'
