# SPDX-License-Identifier: GPL-2.0-only
# Optimised programs whose values are read by their types, by ptsnap and by gdb.

VALUES := $(BUILD)/tests/values
TYPED_C := $(addprefix $(VALUES)/typed,.gcc .clang .O0 .dwarf4 .32)
TYPED_CXX := $(addprefix $(VALUES)/typed_cxx,.gcc .clang .O0)
TEST_PROGRAMS += $(TYPED_C) $(TYPED_CXX) $(addprefix $(VALUES)/,typed.apart typed_rust typed_go)

$(VALUES)/%.clang: VALUES_CC = $(CLANG)
$(VALUES)/%.O0: VALUES_FLAGS = -O0
$(VALUES)/%.dwarf4: VALUES_FLAGS = -gdwarf-4 -fdebug-types-section
$(VALUES)/%.32: VALUES_FLAGS = -m32 -idirafter /usr/include/x86_64-linux-gnu

$(TYPED_C): tests/values/typed.c tests/values/secret.c
	@mkdir -p $(@D)
	$(or $(VALUES_CC),$(CC)) $(WORKLOAD_FLAGS) $(VALUES_FLAGS) -o $@ $^

$(TYPED_CXX): tests/values/typed_cxx.cc
	@mkdir -p $(@D)
	$(or $(VALUES_CC),$(CXX)) $(WORKLOAD_FLAGS) $(VALUES_FLAGS) -std=gnu++17 -o $@ $< -lstdc++

# As Debian ships them: compressed, in a file of their own, and sharing a third.
$(VALUES)/typed.apart: $(VALUES)/typed.gcc
	objcopy --only-keep-debug $< $@.debug
	cp $@.debug $@.twin
	cd $(@D) && dwz -m typed.apart.shared -M typed.apart.shared typed.apart.debug typed.apart.twin
	objcopy --compress-debug-sections $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(VALUES)/typed_rust: tests/values/typed_rust.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -O -g -D warnings -o $@ $<

$(VALUES)/typed_go: tests/values/typed_go.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $@ $<
