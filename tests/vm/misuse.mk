# SPDX-License-Identifier: GPL-2.0-only
TEST_PROGRAMS += $(BUILD)/tests/workloads/misuse

$(BUILD)/generated/misuse.skel.h: tests/vm/misuse.bpf.c vmlinux.h
	@mkdir -p $(@D) $(BUILD)/bpf
	$(BPF_COMPILE) -o $(BUILD)/bpf/misuse.bpf.o $<
	$(BPFTOOL) gen skeleton $(BUILD)/bpf/misuse.bpf.o name misuse >$@

$(BUILD)/tests/workloads/misuse: tests/vm/misuse.c $(BUILD)/generated/misuse.skel.h
	@mkdir -p $(@D)
	$(CC) $(PT_CPPFLAGS) $(PT_CFLAGS) -o $@ $< -lbpf

tidy/tests/vm/misuse.c: $(BUILD)/generated/misuse.skel.h
