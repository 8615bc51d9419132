# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see ../lib.bash
# For tests on what ovprof 0.1.0 recorded.

real=$tests/formats/1/real

# copy_real NAME FILE: with its -wal file, if it has one.
copy_real() {
	rm -f "$2"{,-wal,-shm}
	install -m 600 "$real/$1/recording" "$2"
	[[ ! -e $real/$1/recording-wal ]] || install -m 600 "$real/$1/recording-wal" "$2-wal"
}
