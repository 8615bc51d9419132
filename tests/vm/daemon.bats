#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for awk
# The daemon on the whole system of an x86-64 guest: OProfile's sequence, and a disk that fills.

load lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile chain chain.c
	compile other chain.c -DHOT=other_hot
	compile tasks tasks.c
	cp "$(lab kernel 6.1)/vmlinuz" .
	guest 6.1 <<-'END'
		export HOME=/tmp
		opcontrol --vmlinux=vmlinuz --event=cpu-clock:2000003:0:1:1 --separate=cpu
		opcontrol --start
		taskset 1 ./chain 3000 &
		taskset 2 ./other 3000
		wait $!
		opcontrol --dump
		opreport -l >symbols.txt
		opreport event:cpu-clock cpu:1 >cpu.txt
		opcontrol --save=first
		is_refused su user -c 'ovprof stop --session-dir /var/lib/oprofile' 2>user.txt
		is_refused su user -c 'opreport' 2>>user.txt
		opcontrol --event=default --status >status.txt 2>&1
		opcontrol --shutdown
		opcontrol --status >after.txt
		cp -r /var/lib/oprofile .

		mkdir /tmp/small
		mount -t tmpfs -o size=6m,mode=700 none /tmp/small
		export OVPROF_SESSION_DIR=/tmp/small
		ovprof start -e page-faults:u -c 1
		./tasks faults 3000
		ovprof dump
		dd if=/dev/zero of=/tmp/small/filler bs=4k 2>/dev/null || true
		while ovprof dump 2>full.txt; do ./other 10; done
		./tasks faults 20000
		sleep 1
		ovprof status >>full.txt
		ovprof report -i @daemon --format json >while-full.json
		rm /tmp/small/filler
		until ovprof status | grep -q 'state: *sampling'; do sleep 0.5; done
		./tasks faults 5000
		ovprof shutdown
		cp /tmp/small/ovprof.db full.db
	END
}

@test "the classic sequence runs unchanged" {
	contains "$(<symbols.txt)" $'Samples on CPU 0\nSamples on CPU 1\nsamples  %        samples  %        '
	holds "$(awk '$NF == "hot" { print $1 " > 300 && " $3 " == 0" }' symbols.txt)"
	holds "$(awk '$NF == "other_hot" { print $1 " == 0 && " $3 " > 300" }' symbols.txt)"
	grep -E ' vmlinux +[a-z_]+$' symbols.txt
	grep -E '^ +[0-9]+ +[0-9.]+ other$' cpu.txt
	lacks "$(<cpu.txt)" chain
	contains "$(<status.txt)" "Daemon running"
	contains "$(<status.txt)" "apply after --shutdown"
	contains "$(<after.txt)" "Daemon not running"
	contains "$(<after.txt)" NR_CHOSEN=0
	equal "$(opreport --session-dir oprofile -ln -m all session:first | awk '$NF == "hot" { print $1 }')" "$(awk '$NF == "hot" { print $1 }' symbols.txt)"
}

@test "another user can neither control the daemon nor read its recording" {
	equal "$(grep -c 'Permission denied' user.txt)" 2
}

@test "on a full disk it keeps what it has, counts what it loses, and resumes" {
	contains "$(<full.txt)" "samples are being lost"
	contains "$(<full.txt)" "losing samples"
	equal "$(jq '.rows[] | select(.symbol == "touch").samples' while-full.json)" 3000
	equal "$(samples_of touch -i full.db)" 8000
	holds "$(info .lost -i full.db) >= 20000 && $(info .lost -i full.db) < 30000"
	equal "$(sqlite3 full.db 'PRAGMA integrity_check')" ok
}
