# SPDX-License-Identifier: GPL-2.0-only
# Programs with one of each thing that a probe can name or a script can read.

PROBES := $(BUILD)/tests/probes
TEST_PROGRAMS += $(addprefix $(PROBES)/,values values32 shapes shapes.stripped names server \
	libplugin.so gopher unseen halves daemon.1 daemon.2 generics.v0 generics.default signs \
	$(addprefix signs.,clang O0 32 split stripped bare))

$(addprefix $(PROBES)/,values server unseen signs halves): $(PROBES)/%: tests/probes/%.c \
	tests/workloads/dialogue.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(PROBES)/values32: tests/probes/values.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -m32 -idirafter /usr/include/x86_64-linux-gnu -o $@ $<

$(PROBES)/shapes: tests/probes/shapes.c tests/probes/twin.c tests/probes/shapes.S
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN' -ldl

$(PROBES)/shapes.stripped $(PROBES)/signs.stripped: %.stripped: %
	objcopy --only-keep-debug $< $<.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

$(PROBES)/libplugin.so: tests/probes/plugin.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

$(PROBES)/names: tests/probes/names.cc
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -o $@ $<

$(PROBES)/gopher: tests/probes/gopher.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $@ $<

$(PROBES)/signs.clang: SIGNS_CC = $(CLANG)
$(PROBES)/signs.O0: SIGNS_FLAGS = -O0
$(PROBES)/signs.32: SIGNS_FLAGS = -m32 -idirafter /usr/include/x86_64-linux-gnu
$(PROBES)/signs.split: SIGNS_FLAGS = -gsplit-dwarf
$(PROBES)/signs.bare: SIGNS_FLAGS = -g0
$(addprefix $(PROBES)/signs.,clang O0 32 split bare): tests/probes/signs.c
	@mkdir -p $(@D)
	$(or $(SIGNS_CC),$(CC)) $(WORKLOAD_FLAGS) $(SIGNS_FLAGS) -o $@ $<

$(PROBES)/daemon.1 $(PROBES)/daemon.2: $(PROBES)/daemon.%: tests/probes/daemon.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -DRELEASE=$* -o $@ $<

# Each has a folder of its own for rustc's temporary files, which go by the crate's name.
$(PROBES)/generics.v0: RUST_MANGLING = -C symbol-mangling-version=v0
$(PROBES)/generics.v0 $(PROBES)/generics.default: tests/probes/generics.rs
	@mkdir -p $@.tmp
	MAKEFLAGS= rustc -O -g --crate-name app $(RUST_MANGLING) --out-dir $@.tmp $<
	@mv $@.tmp/app $@ && rm -r $@.tmp
