# SPDX-License-Identifier: GPL-2.0-only
# The tests that are too long or too varied for `make test`.

.PHONY: stress stress-load stress-debug-kernel

stress:
	scripts/setup build lab test stress
	$(MAKE) stress-load stress-debug-kernel

stress-load: test-programs
	tests/vm/run tests/stress/*.bats

stress-debug-kernel: test-programs
	kernel=$$(tests/stress/debug-kernel) && \
		PTSNAP_TEST_KERNEL=$$kernel tests/vm/run tests/vm/module.bats tests/stress/kernel.bats
