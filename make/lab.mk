# SPDX-License-Identifier: GPL-2.0-only
# ptsnap-lab builds the emulator itself. Checking it needs the headers that the lab has fetched.

.PHONY: lab-headers

lab-headers:
	@mkdir -p $(BUILD)/lab-headers
	@scripts/ptsnap-lab --no-vm -- sh -c 'cd "$$PTSNAP_LAB_ROOT/usr" && ln -sf \
		"$$PWD"/include/qemu-plugin.h "$$PWD"/include/glib-2.0/* \
		"$$PWD"/lib/*/glib-2.0/include/glibconfig.h "$$0"' $(abspath $(BUILD))/lab-headers

$(addprefix tidy/,$(wildcard user/emulator/*.c)): lab-headers
tidy/user/emulator/%: TIDY_FLAGS = -D_GNU_SOURCE -std=gnu11 -isystem $(BUILD)/lab-headers
