#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Merging, and what the guest options say on a machine with no hypervisor. vm/kvm and vm/xen have the rest.

load ../lib

two_recordings() {
	compile chain chain.c
	compile other chain.c -DHOT=other
	record -g -o a.db ./chain 30
	record -g -e page-faults -o b.db ./other 30
}

stacks() { ovprof export --format folded event:cpu-clock "$@"; }

@test "merge adds samples, stacks, events and counts" {
	two_recordings
	ovprof merge -o sum.db a.db b.db
	equal "$(stacks -i sum.db | sort)" "$({ stacks -i a.db && stacks -i b.db; } | sort)"
	equal "$(info '.samples, .complete, (.runs | length)' -i sum.db | xargs)" "$(($(info .samples -i a.db) + $(info .samples -i b.db))) true 2"
	equal "$(info '.events[1]' -i sum.db)" "$(info '.events[1]' -i b.db)"
	equal "$(sqlite3 sum.db 'SELECT sum(samples), count(DISTINCT domain) FROM hotspots')" "$(info .samples -i sum.db)|1"
	equal "$(json '.rows[0].line' -i sum.db --by line other)" "$(json '.rows[0].line' -i b.db --by line other)"
}

@test "merge can replace its own input, and keeps that as .old" {
	two_recordings
	cp a.db first.db
	ovprof merge -o a.db a.db b.db
	cmp a.db.old first.db
	holds "$(samples_of hot -i a.db) > 0 && $(samples_of other -i a.db) > 0"
}

@test "another machine's recording is a domain of its own" {
	two_recordings
	sqlite3 b.db "UPDATE runs SET host = 'elsewhere', boot_id = 'another'"
	ovprof merge a.db b.db
	equal "$(top_symbol domain:elsewhere event:cpu-clock) $(top_symbol domain:host event:cpu-clock)" "other hot"
}

@test "merge refuses the same samples twice, an unknown guest and a file that is no recording" {
	two_recordings
	ovprof merge -o sum.db a.db b.db
	refuses 1 "hold the same samples" ovprof merge sum.db b.db
	refuses 1 "a.db has no domain 'web'" ovprof merge a.db web=b.db
	refuses 1 "is not an ovprof recording" ovprof merge a.db chain
	refuses 2 "at least two recordings" ovprof merge a.db
	refuses 2 "--shift takes a time" ovprof merge --shift soon a.db b.db
	[[ ! -e ovprof.db ]]
}

@test "without Xen, its sources and options say so and run nothing" {
	[[ ! -e /sys/hypervisor/type ]] || skip "this machine runs on Xen"
	refuses 1 "does not run on Xen" ovprof record --source xen touch ran
	refuses 1 "does not run on Xen" ovprof record --source XEN-POLL touch ran
	refuses 1 "does not run on Xen" ovprof record --passive-domains 1 touch ran
	refuses 2 "go with --source xen" ovprof record --source perf --passive-domains 1 touch ran
	refuses 2 "2 kernels for 1" ovprof record --passive-domains 1 --passive-images a,b touch ran
	refuses 1 "the kernel for web" ovprof record --guest-image web=missing touch ran
	refuses 1 "cannot read kernel symbols" ovprof record --guest-image "web = $programs/spin.h" touch ran
	[[ ! -e ran && ! -e ovprof.db ]]
}

@test "a guest's options on a recording with no guest say so" {
	run record --read-guest-memory true
	contains "$output" "no KVM guest was running"
	refuses 1 "no guests at all" ovprof report --guest-image "web=$programs/spin.h"
}

# A host's recording of two guests, made of what ./chain did here.
pretend_guests() {
	compile chain chain.c
	record -o host.db sh -c './chain 300; ./chain 300'
	sqlite3 host.db "UPDATE events SET name = 'cycles'; INSERT INTO domains VALUES (2, 'a', 'kvm', 1, 0, NULL), (3, 'b', 'kvm', 2, 0, NULL);
		UPDATE processes SET domain = 2 + (id = (SELECT max(id) FROM processes)) WHERE name = 'chain'; UPDATE segments SET totals_chunk = 0; DELETE FROM totals"
	for guest in a b; do
		cp host.db $guest.db
		sqlite3 $guest.db "UPDATE events SET name = 'cpu-clock'; UPDATE runs SET boot_id = '$guest'; UPDATE processes SET domain = 1; DELETE FROM domains WHERE id > 1"
	done
}

@test "guests merge alike together and one at a time, and counts replace nothing" {
	pretend_guests
	ovprof merge -o once.db host.db a=a.db b=b.db
	ovprof merge -o first.db host.db a=a.db
	ovprof merge -o twice.db first.db b=b.db
	equal "$(json .rows -i twice.db --by domain)" "$(json .rows -i once.db --by domain)"
	equal "$(json '[.rows[] | select(.event == "cycles").domain] - ["host"] | length' -i once.db --by domain)" 0
	ovprof count -o counted.db true
	sqlite3 counted.db "UPDATE runs SET start_time = start_time - 1e11"
	ovprof merge -o kept.db host.db a=counted.db
	equal "$(info .samples -i kept.db)" "$(info .samples -i host.db)"
}

@test "merge warns of one machine twice at one time" {
	pretend_guests
	cp host.db again.db
	sqlite3 again.db "UPDATE runs SET start_clock = 1"
	refuses 1 "hold the same samples" ovprof merge host.db again.db
	sqlite3 again.db "UPDATE recording SET uuid = 'another'"
	run ovprof merge host.db again.db
	contains "$output" "some work counts twice"
	equal "$(sqlite3 ovprof.db "SELECT count(*) FROM domains WHERE name = 'a'")" 2
}
