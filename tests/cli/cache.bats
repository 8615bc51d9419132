#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# The cache of the user's own binaries.

load ../lib
unset OVPROF_CACHE_SIZE

faults() { ovprof record -q -e page-faults:u -c 3 "$@" ./faults 3000; }
line_of_parse() { json '.rows[0].line' --by line symbol:parse "$@"; }
cached() { find "${cache:-$HOME/.cache}/ovprof/binaries" -mindepth 1 -printf '%f\n' 2>/dev/null | sort | xargs; }
# build ID [FLAG...]: the same program, under another build id.
build() { compile_afresh faults faults.c "-Wl,--build-id=$1" "${@:2}"; }

@test "a rebuild costs an earlier recording neither its lines nor its code" {
	compile faults faults.c
	touch -d 2020-01-01 faults
	faults
	equal "$(cached)" "$(build_id faults)"
	equal "$(stat -c %a home/.cache/ovprof{,/binaries,/binaries/*} | xargs)" "700 700 600"
	ovprof annotate --view both parse >before 2>&1
	contains "$(<before)" "newer than the binary"
	compile faults faults.c -O1
	contains "$(line_of_parse)" faults.c:
	ovprof annotate --view both parse 2>&1 | diff before -
	is_null "$(OVPROF_CACHE_SIZE=0 line_of_parse)"
	# A copy is verified like any other file.
	cp faults "home/.cache/ovprof/binaries/$(cached)"
	is_null "$(line_of_parse)"
}

@test "a binary with no build id is kept by its checksum, with its separate debug file" {
	compile faults faults.c -Wl,--build-id=none
	objcopy --only-keep-debug faults faults.debug
	objcopy -g --add-gnu-debuglink=faults.debug faults
	faults
	rm faults faults.debug
	contains "$(line_of_parse)" faults.c:
}

@test "a stripped copy does not displace the one with lines" {
	compile full faults.c
	strip -g -o faults full
	faults
	cp --remove-destination full faults
	faults -o full.db
	strip -g faults
	faults
	rm faults full
	contains "$(line_of_parse -i full.db)" faults.c:
}

@test "the least recently used files make way" {
	build 0xaaaaaaaa
	export OVPROF_CACHE_SIZE=$(($(stat -c %s faults) * 5 / 2))
	faults
	cp faults first
	build 0xbbbbbbbb
	faults
	touch -a -d 2020-01-01 home/.cache/ovprof/binaries/aaaaaaaa
	touch -a -d 2021-01-01 home/.cache/ovprof/binaries/bbbbbbbb
	mv first faults
	faults
	build 0xcccccccc
	faults
	equal "$(cached)" "aaaaaaaa cccccccc"
	build 0xdddddddd
	OVPROF_CACHE_SIZE=1k faults
	equal "$(cached)" "aaaaaaaa cccccccc"
}

@test "it can be off or out of reach, and is used only if it is private" {
	compile faults faults.c
	faults -N
	OVPROF_CACHE_SIZE=0 faults
	(unset HOME && faults)
	HOME=/proc faults
	[[ ! -e home/.cache ]]
	OVPROF_CACHE_SIZE=plenty refuses 1 "not a size" faults
	mkdir -p home/.cache/ovprof
	mkdir -m 700 elsewhere
	chmod 755 home/.cache/ovprof
	faults
	is_empty "$(cached)"
	chmod 700 home/.cache/ovprof
	ln -s "$PWD/elsewhere" home/.cache/ovprof/binaries
	faults
	is_empty "$(ls elsewhere)"
	XDG_CACHE_HOME=$PWD/elsewhere faults
	equal "$(cache=elsewhere cached)" "$(build_id faults)"
}

@test "root keeps no other user's files, and under sudo it acts as the caller" {
	enter_shared_directory
	compile faults faults.c
	chown 65534 faults
	faults
	is_empty "$(cached)"
	install -d -o 65534 theirs
	cache=$PWD/theirs/.cache
	sudo_faults() { SUDO_UID=65534 SUDO_GID=65534 XDG_CACHE_HOME=$cache faults; }
	sudo_faults
	equal "$(cached)" "$(build_id faults)"
	is_empty "$(find theirs ! -uid 65534)"
	rm -r "$cache"
	mkdir -m 777 roots
	ln -s "$PWD/roots" "$cache"
	sudo_faults
	is_empty "$(ls roots)"
	rm "$cache"
	chown 0 faults
	sudo_faults
	HOME=$PWD/theirs faults
	is_empty "$(ls -A theirs)"
}
