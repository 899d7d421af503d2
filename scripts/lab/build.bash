# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154,SC2034
# Builds the emulator and the kernel module, once for each state of their sources.

# sources_digest FOLDER SALT
sources_digest() {
	{
		echo "$2"
		cd "$1" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
	} | digest
}

# Kbuild and make want paths without spaces, and must not write to the checkout: build in a copy.
copy_sources() {
	rm -rf "$2"
	cp -RL "$1" "$2"
}

build_emulator() {
	local folder=${1%/*}

	copy_sources "$share/user/emulator" "$folder"
	step "building the PT emulator" in_root make -C "${folder#"$root"}" -j"$(nproc)"
	touch "$1"
}

# Sets emulator to the folder, in the lab's root, of pt-emulator.so and pt-emulator-control.
need_emulator() {
	emulator=/lab/built/emulator-$(sources_digest "$share/user/emulator" "${tool_packages[*]}")
	once "$root$emulator/ready" build_emulator
}

build_module() {
	local folder=${1%/*} command

	copy_sources "$share/kernel" "$folder"
	if [[ $kernel_build == host:* ]]; then
		command=(make -C "${kernel_build#host:}" M="$folder")
	else
		command=(in_root make -C "$kernel_build" M="${folder#"$root"}")
	fi
	step "building ptsnap.ko for Linux ${kernel_image##*/vmlinuz-}" "${command[@]}" modules
	touch "$1"
}

# Sets module to ptsnap.ko's path in the lab's root, if this kernel can have it.
need_module() {
	local salt=$kernel_build folder

	[[ $kernel_build && -d $share/kernel ]] || return 0
	[[ $kernel_build != host:* ]] || salt=$(digest <"$root$kernel_image")
	folder=/lab/built/module-$(sources_digest "$share/kernel" "$salt")
	once "$root$folder/ready" build_module
	module=$folder/ptsnap.ko
}
