# SPDX-License-Identifier: GPL-2.0-only
# The BPF programs, which are embedded in ptsnap as a libbpf skeleton.

BPF_FLAGS := -target bpf -mcpu=v3 -D__TARGET_ARCH_x86 -I. -Ibpf \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)
BPF_COMPILE = $(CLANG) $(BPF_FLAGS) -O2 -g -Wall -Werror -c
SKELETON := $(BUILD)/generated/ptsnap.skel.h

$(BUILD)/bpf/ptsnap.bpf.o: bpf/ptsnap.bpf.c $(wildcard bpf/*.h) vmlinux.h
	@mkdir -p $(@D)
	@echo "  BPF $<"
	@$(BPF_COMPILE) -o $@.full $<
	@$(BPFTOOL) gen object $@ $@.full

$(SKELETON): $(BUILD)/bpf/ptsnap.bpf.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen skeleton $< name ptsnap_bpf >$@

$(BUILD)/user/attach/programs.o tidy/user/attach/programs.c: $(SKELETON)

tidy/%.bpf.c: TIDY_FLAGS = $(BPF_FLAGS)
