# SPDX-License-Identifier: GPL-2.0-only
# `make` builds build/ptsnap and installs nothing. The other targets are in the included files.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
# Arm CoreSight traces need OpenCSD. OPENCSD=0 builds without it.
OPENCSD ?= $(if $(wildcard /usr/include/opencsd/c_api/opencsd_c_api.h),1,0)

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -Werror
PT_CPPFLAGS = -D_GNU_SOURCE -DPTSNAP_VERSION='"$(VERSION)"' \
	-Iuser -Ibpf -isystem $(BUILD)/generated $(CPPFLAGS)
PT_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
LIBS := -ldw -lelf -lZydis -liberty -llzma -lseccomp -lzstd -lz -lncursesw -ltinfo -lm
ifeq ($(OPENCSD),1)
LIBS += -lopencsd_c_api -lopencsd
LEFT_OUT := user/etm/no_parser.c
else
LEFT_OUT := user/etm/parser.c
endif
# Only x86-64 records. Elsewhere ptsnap has just the commands that read a trace.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
LIBS += -lbpf
LEFT_OUT += user/cli/no_recording.c
else
LEFT_OUT += $(foreach folder,attach drain intel_pt maps probe record sampler save unwind waits,user/$(folder)/%) \
	user/types/btf_types.c \
	$(wildcard $(patsubst %,user/cli/%*.c,bug_report doctor list mark outlines record selftest))
endif

SOURCES := $(filter-out user/emulator/% user/cli/main.c $(LEFT_OUT),$(wildcard user/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/libptsnap.a

.DELETE_ON_ERROR:
.PHONY: all clean

all: $(BUILD)/ptsnap

$(BUILD)/ptsnap: $(BUILD)/user/cli/main.o $(LIBRARY)
	$(CC) $(PT_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(PT_CPPFLAGS) $(PT_CFLAGS) -MD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard make/*.mk))
-include $(OBJECTS:.o=.d) $(BUILD)/user/cli/main.d
