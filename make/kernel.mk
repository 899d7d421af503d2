# SPDX-License-Identifier: GPL-2.0-only
# ptsnap-lab and DKMS build the module. It is checked against the headers of the lab's Linux 6.12.

KERNEL_HEADERS := $(BUILD)/kernel-headers
KERNEL_INCLUDES := common/arch/x86/include amd64/arch/x86/include/generated common/include \
	amd64/include common/arch/x86/include/uapi amd64/arch/x86/include/generated/uapi \
	common/include/uapi amd64/include/generated/uapi

.PHONY: kernel-headers

kernel-headers:
	@mkdir -p $(KERNEL_HEADERS)
	@scripts/ptsnap-lab --setup --kernel=6.12
	@scripts/ptsnap-lab --no-vm -- sh -c 'for folder in "$$PTSNAP_LAB_ROOT"/usr/src/linux-headers-6.12.*; \
		do ln -sfn "$$folder" "$$0/$${folder##*-}"; done' $(abspath $(KERNEL_HEADERS))

tidy/kernel/ptsnap.c: kernel-headers
tidy/kernel/%: TIDY_FLAGS = -nostdinc $(addprefix -isystem $(KERNEL_HEADERS)/,$(KERNEL_INCLUDES)) \
	-include linux/kconfig.h -include linux/compiler_types.h -D__KERNEL__ -DMODULE \
	-DCC_USING_FENTRY -DKBUILD_MODNAME='"ptsnap"' -std=gnu11 -O2
