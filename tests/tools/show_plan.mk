# SPDX-License-Identifier: GPL-2.0-only
# Lets tests see a script's probe sites on a machine where nothing may be attached.

TEST_PROGRAMS += $(BUILD)/tests/tools/show_plan
-include $(BUILD)/tests/tools/show_plan.d

$(BUILD)/tests/tools/show_plan: $(BUILD)/tests/tools/show_plan.o $(LIBRARY)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
