# SPDX-License-Identifier: GPL-2.0-only
# An AArch64 program, a maker of its traces, and a ptsnap without OpenCSD.

CORESIGHT := $(BUILD)/tests/coresight
TEST_PROGRAMS += $(CORESIGHT)/program $(CORESIGHT)/make_trace $(CORESIGHT)/ptsnap-without-opencsd
-include $(wildcard $(CORESIGHT)/*.d)

$(CORESIGHT)/program: tests/coresight/program.S
	@mkdir -p $(@D)
	@$(CLANG) --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -static-pie \
		-Wl,--entry=serve,-z,separate-code,-z,max-page-size=4096 -o $@ $<

$(CORESIGHT)/make_trace: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/coresight/*.c)) $(LIBRARY)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^

$(CORESIGHT)/ptsnap-without-opencsd: $(BUILD)/user/cli/main.o $(BUILD)/user/etm/no_parser.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(filter-out -lopencsd%,$(LIBS))
