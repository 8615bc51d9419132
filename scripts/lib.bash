# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the scripts share: installing packages, and building.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034 # for those who source this
build_packages=(build-essential autoconf automake pkg-config libelf-dev libdw-dev libsqlite3-dev
	libzstd-dev zlib1g-dev liblzma-dev liblz4-dev libpfm4-dev libiberty-dev libunwind-dev libcapstone-dev
	libncurses-dev libcurl4-openssl-dev libutf8proc-dev libdeflate-dev libbpf-dev clang)
[[ $(uname -m) != x86_64 ]] || build_packages+=(libxen-dev)

# shellcheck disable=SC2034
sim_packages=(libunicorn-dev gcc-powerpc-linux-gnu)

say() { echo "$*" >&2; }

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_debian() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# Installs those of the packages that are missing. On another distribution it only names them.
install_packages() {
	local package missing=()
	if ! is_debian; then
		say "This is not Debian, so nothing is installed. You need the equivalents of: $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ((EUID != 0)) && ! command -v sudo >/dev/null; then
		say "As root, first run: apt-get install ${missing[*]}"
		return 1
	fi
	say "Installing ${missing[*]}"
	# One unreachable source fails the update, and need not matter.
	as_root apt-get -qq update >&2 || true
	quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends install "${missing[@]}"
}

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	say "$output"
	return 1
}

# build DIRECTORY TARGET [CONFIGURE-ARGUMENT...]: configures again only if the arguments change.
build() {
	local directory=$1 target=$2
	shift 2
	[[ -x $top/configure ]] || quietly autoreconf -i "$top" || return
	mkdir -p "$directory"
	if [[ ! -f $directory/Makefile || $(cat "$directory/arguments" 2>/dev/null) != "$*" ]]; then
		(cd "$directory" && quietly "$top/configure" "$@") || return
		echo "$*" >"$directory/arguments"
	fi
	quietly make -C "$directory" -j"$(nproc)" "$target"
}
