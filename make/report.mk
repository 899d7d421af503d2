# SPDX-License-Identifier: GPL-2.0-only
# The demo, and the system call names that reports use.

.PHONY: demo
demo:
	@BUILD=$(BUILD) scripts/demo

$(BUILD)/user/report/labels.o tidy/user/report/labels.c: $(BUILD)/generated/syscall_names.h

$(BUILD)/generated/syscall_names.h:
	@mkdir -p $(@D)
	@$(CC) -dM -E -include sys/syscall.h - </dev/null | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]\+\)$$/[\2] = "\1",/p' >$@
