# SPDX-License-Identifier: GPL-2.0-only
# The two libraries that `lifetimes plugins` loads.

TEST_PROGRAMS += $(BUILD)/tests/workloads/plugin_a.so $(BUILD)/tests/workloads/plugin_b.so

$(BUILD)/tests/workloads/plugin_a.so tidy/tests/workloads/plugins/plugin.c: \
	PLUGIN_FLAGS = -DWORK=work_of_a -DROUNDS=3
$(BUILD)/tests/workloads/plugin_b.so: PLUGIN_FLAGS = -DWORK=work_of_b -DROUNDS=5
tidy/tests/workloads/plugins/plugin.c: TIDY_FLAGS += $(PLUGIN_FLAGS)

$(BUILD)/tests/workloads/plugin_%.so: tests/workloads/plugins/plugin.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) $(PLUGIN_FLAGS) -shared -fPIC -o $@ $<
