# SPDX-License-Identifier: GPL-2.0-only
# Lets tests set our symbols and source lines beside those of other tools.

TEST_PROGRAMS += $(BUILD)/tests/tools/show_symbols
-include $(BUILD)/tests/tools/show_symbols.d

$(BUILD)/tests/tools/show_symbols: $(BUILD)/tests/tools/show_symbols.o $(LIBRARY)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
