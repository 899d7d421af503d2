# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154,SC2034
# Unpacks Debian 13's QEMU, virtme-ng, perf and compiler, and Debian's kernels, into the cache.
#
# Nothing is installed and no maintainer script runs, so this needs no privilege. Every step
# may be repeated, and marks itself done last: an interrupted set-up goes on where it stopped.

readonly default_kernel=7.3
readonly tool_packages=(
	bash dash coreutils diffutils findutils grep sed mawk file kmod xz-utils zstd busybox-static
	qemu-system-x86 virtme-ng virtiofsd linux-perf
	gcc make libc6-dev libgio-2.0-dev pahole libssl3t64 bc
)
# What a kernel needs to mount the host's files, to read standard input, and for /dev/cpu/N/msr.
readonly boot_modules='msr|virtiofs|fuse|virtio|virtio_ring|virtio_console|virtio_pci(_[a-z]+_dev)?'

# Runs an apt command on the lab's own lists. The host's proxy and credentials still apply.
lab_apt() {
	APT_CONFIG=$cache/apt/apt.conf "$@"
}

configure_apt() {
	local apt=$cache/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror

	command -v apt-get >/dev/null || die "the first run needs apt-get and dpkg-deb"
	[[ -r $keyring ]] || die "$keyring is missing" "install debian-archive-keyring"
	mirror="[signed-by=$keyring] $("$scripts/debian-mirror")"
	mkdir -p "$apt"/{lists/partial,archives/partial,empty}
	: >"$apt/status"
	printf '%s main\n' "deb $mirror "{trixie,trixie-backports,bookworm} \
		"deb-src $mirror trixie-backports" >"$apt/sources.list"
	printf 'Package: *\nPin: release n=%s\nPin-Priority: %s\n\n' \
		bookworm 1 trixie-backports 500 >"$apt/preferences"
	{
		apt-config dump Acquire | grep -E '^Acquire::(https?::|Check-)' || true
		cat <<-END
			Dir::State "$apt"; Dir::State::status "$apt/status"; Dir::Cache "$apt";
			Dir::Etc::SourceList "$apt/sources.list"; Dir::Etc::SourceParts "$apt/empty";
			Dir::Etc::Preferences "$apt/preferences"; Dir::Etc::PreferencesParts "$apt/empty";
			Dir::Etc::Parts "$apt/empty"; Dir::Etc::Main "$apt/status";
			APT::Architecture "amd64"; APT::Architectures { "amd64"; };
			APT::Install-Recommends "false"; APT::Sandbox::User "$(id -un)";
			Acquire::Languages "none"; Acquire::Retries "5";
		END
	} >"$apt/apt.conf"
}

update_lists() {
	[[ ! -v lists_updated ]] || return 0
	configure_apt
	step "reading Debian's package lists" lab_apt apt-get update --error-on=any
	lists_updated=1
}

# unpack FOLDER PACKAGE...
unpack() {
	# shellcheck disable=SC2016
	printf '%s\0' "${@:2}" | xargs -0 -n1 -P"$(nproc)" bash -o pipefail -c \
		'dpkg-deb --fsys-tarfile "$1" | tar -xC "$0" --keep-directory-symlink --no-same-owner' "$1"
}

unpack_tools() {
	local folder

	mkdir -p "$root"/{dev,host,proc,run,tmp,lab/{kernels,built}} || return
	for folder in bin sbin lib lib64; do
		mkdir -p "$root/usr/$folder" && ln -sfn "usr/$folder" "$root/$folder" || return
	done
	lab_apt apt-get autoclean && unpack "$root" "$cache"/apt/archives/*.deb &&
		ln -sf mawk "$root/usr/bin/awk"
}

# qemu-plugin.h is in no binary package. Taking it from the source of this very QEMU turns a change
# of the plugin interface into a compile error.
fetch_plugin_header() (
	cd "$cache/apt/archives" &&
		lab_apt apt-get source --download-only --tar-only qemu/trixie-backports &&
		tar -xOf qemu_*.orig.tar.xz --wildcards --occurrence '*/include/*/qemu-plugin.h' \
			>"$root/usr/include/qemu-plugin.h"
)

install_tools() {
	update_lists
	step "downloading QEMU, virtme-ng, perf and a compiler" \
		lab_apt apt-get install --download-only --yes "${tool_packages[@]}"
	step "unpacking them into $cache" unpack_tools
	step "fetching QEMU's plugin header" fetch_plugin_header
	touch "$1"
	find "$cache/apt/archives" -maxdepth 1 -type f -delete
}

need_tools() {
	once "$root/lab/tools-$(echo "${tool_packages[*]}" | digest)" install_tools
}

# Prints the newest release, such as 6.12.48+deb13-amd64, of those whose version starts with $1.
find_release() {
	lab_apt apt-cache pkgnames linux-image- | sed -n 's/^linux-image-\([0-9].*-amd64\)$/\1/p' |
		grep -Ev -- '-(cloud|rt)-|deb12' | grep -E "^${1//./\\.}${1:+([.+-]|\$)}" | sort -V |
		tail -n1
}

# Prints the kernel packages that the given ones depend on, and those themselves.
kernel_packages() {
	printf '%s\n' "$@"
	lab_apt apt-cache depends --important "$@" |
		sed -En 's/.*Depends: (linux-(binary|modules|base|headers|kbuild)-[0-9].*)/\1/p'
}

# keep_boot_modules FROM TO: virtme-ng loads every module it knows of, which is slow when emulated.
keep_boot_modules() {
	mkdir -p "$2" &&
		find -H "$1" -regextype posix-extended -regex ".*/($boot_modules)\.ko(\.xz|\.zst)?" \
			-exec cp -t "$2" {} + &&
		find "$2" -name '*.xz' -exec xz -df {} + &&
		find "$2" -name '*.zst' -exec zstd -qdf --rm {} +
}

# unpack_kernel RELEASE FOLDER
unpack_kernel() (
	local release=$1 folder=$2 work=$cache/apt/$1 wanted=("linux-image-$1") packages

	# Before 6.6 a kfunc cannot serve every program type, so there is no module to build.
	if [[ $(printf '%s\n' 6.6 "$release" | sort -V | head -n1) == 6.6 ]]; then
		wanted+=("linux-headers-$release")
	fi
	mapfile -t packages < <(kernel_packages "${wanted[@]}" | sort -u)
	mkdir -p "$work/files/usr/lib" "$folder/boot" && ln -sfn usr/lib "$work/files/lib" &&
		cd "$work" && lab_apt apt-get download "${packages[@]}" && unpack files ./*.deb &&
		cp "$(find files -type f -name 'vmlinuz*' | head -n1)" "$folder/boot/vmlinuz-$release" &&
		keep_boot_modules files "$folder/lib/modules/$release" &&
		in_root depmod -b "${folder#"$root"}" "$release" || return
	if ((${#wanted[@]} > 1)); then
		rm -rf files/usr/lib/modules files/usr/share && cp -alf files/usr "$root" &&
			ln -sfn "/usr/src/linux-headers-$release" "$folder/build" || return
	fi
	rm -rf "$work"
)

install_kernel() {
	local done=$1 version=$2 release

	update_lists
	release=$(find_release "$version") || true
	# Backports move on, and the default moves with them.
	[[ $release || $version != "$default_kernel" ]] || release=$(find_release '')
	[[ $release ]] || die "Debian has no Linux $version" \
		"try --kernel=$default_kernel, 6.12 or 6.1, or give the path of a kernel"
	step "fetching Linux $release" unpack_kernel "$release" "${done%/*}"
	touch "$done"
}

# Sets kernel_image and kernel_build (empty if no module can be built), as paths in the lab's root.
need_debian_kernel() {
	local folder=/lab/kernels/$1 images

	[[ $1 =~ ^[0-9][0-9a-z.+-]*$ ]] || die "there is no kernel at $1"
	once "$root$folder/ready-$(digest <<<"$boot_modules")" install_kernel "$1"
	images=("$root$folder"/boot/vmlinuz-*)
	kernel_image=${images[-1]#"$root"}
	kernel_build=$(readlink "$root$folder/build") || true
}

# The same for a user's own kernel: a build folder, or an image with its modules installed beside it.
need_own_kernel() {
	local path image modules release build folder=$run/kernel

	path=$(realpath "$1")
	image=$path
	[[ ! -d $path ]] || image=$path/arch/x86/boot/bzImage
	# The boot protocol's header: a signature, then the offset of the version string.
	[[ -f $image && $(od -An -tx4 -j514 -N4 "$image" 2>/dev/null) == *53726448 ]] ||
		die "$image is not a bzImage"
	read -r release _ < <(tail -c +$(($(od -An -tu2 -j526 -N2 "$image") + 513)) "$image") || true
	if [[ $image == */arch/x86/boot/bzImage ]]; then
		modules=${image%/arch/x86/boot/bzImage}
		build=$modules
	else
		modules=${image%/*/*}/lib/modules/$release
		build=$(realpath -qe "$modules/build") || true
	fi
	mkdir -p "$folder/boot" "$folder/lib/modules/$release"
	cp "$image" "$folder/boot/vmlinuz-$release"
	[[ ! -d $modules ]] || keep_boot_modules "$modules" "$folder/lib/modules/$release"
	in_root depmod -b "${folder#"$root"}" "$release" 2>/dev/null
	kernel_image=${folder#"$root"}/boot/vmlinuz-$release
	kernel_build=
	[[ ! -f $build/Module.symvers ]] || kernel_build=host:$build
}
