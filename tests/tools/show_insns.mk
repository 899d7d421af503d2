# SPDX-License-Identifier: GPL-2.0-only
# Lets tests set our sizes of instructions beside objdump's.

TEST_PROGRAMS += $(BUILD)/tests/tools/show_insns
-include $(BUILD)/tests/tools/show_insns.d

$(BUILD)/tests/tools/show_insns: $(BUILD)/tests/tools/show_insns.o $(LIBRARY)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
