# SPDX-License-Identifier: GPL-2.0-only
# Programs with one of each thing that a probe can name or a script can read.

PROBES := $(BUILD)/tests/probes
PROBE_FLAGS = $(WORKLOAD_FLAGS) -Wno-unused-parameter
TEST_PROGRAMS += $(addprefix $(PROBES)/,values values32 shapes shapes.stripped names server \
	libplugin.so gopher unseen)

$(PROBES)/values $(PROBES)/server $(PROBES)/unseen: $(PROBES)/%: tests/probes/%.c
	@mkdir -p $(@D)
	$(CC) $(PROBE_FLAGS) -o $@ $<

$(PROBES)/values32: tests/probes/values.c
	@mkdir -p $(@D)
	$(CC) $(PROBE_FLAGS) -m32 -idirafter /usr/include/x86_64-linux-gnu -o $@ $<

$(PROBES)/shapes: tests/probes/shapes.c tests/probes/twin.c tests/probes/shapes.S
	@mkdir -p $(@D)
	$(CC) $(PROBE_FLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN' -ldl

$(PROBES)/shapes.stripped: $(PROBES)/shapes
	objcopy --only-keep-debug $< $<.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

$(PROBES)/libplugin.so: tests/probes/plugin.c
	@mkdir -p $(@D)
	$(CC) $(PROBE_FLAGS) -shared -fPIC -o $@ $<

$(PROBES)/names: tests/probes/names.cc
	@mkdir -p $(@D)
	$(CXX) $(PROBE_FLAGS) -o $@ $<

$(PROBES)/gopher: tests/probes/gopher.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $@ $<
