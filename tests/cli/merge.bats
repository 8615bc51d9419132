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

@test "each input's boots of a guest follow those of the inputs before it" {
	printf '%s\n' 'run start=0s' 'domain a' '1 f' 'domain a generation=1' '2 f' 'domain b' '3 f' | make_recording 1.db
	printf '%s\n' 'run start=1h' 'domain a generation=1' '4 f' 'domain a' '5 f' | make_recording 2.db
	printf '%s\n' 'run start=2h' 'domain a' '6 f' 'domain b' '7 f' | make_recording 3.db
	ovprof merge 1.db 2.db 3.db
	equal "$(sqlite3 ovprof.db 'SELECT name, generation, sum(samples) FROM totals JOIN domains d ON d.id = domain GROUP BY 1, 2' | xargs)" \
		"a|0|1 a|1|2 a|2|5 a|3|4 a|4|6 b|0|3 b|1|7"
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
	contains "$output" "no guest was running"
	refuses 1 "no guests at all" ovprof report --guest-image "web=$programs/spin.h"
}

# A host's recording in which each vCPU of two guests has a sample every millisecond for a second.
make_host() {
	{
		printf '%s\n' 'run target="the whole system"' 'event cycles period=1000' '100 main every=0'
		for _ in {1..500}; do
			printf '%s\n' 'domain a' '1 ? vcpu=0 every=0' '1 ? vcpu=1 every=0' 'domain b' '1 ? vcpu=0' \
				'domain a' '1 vmlinux!? vcpu=0 every=0' '1 vmlinux!? vcpu=1 every=0' 'domain b' '1 vmlinux!? vcpu=0'
		done
	} | make_recording host.db
}

# make_guest NAME TARGET LINE...
make_guest() { printf '%s\n' "run host=$1 target=\"$2\"" "${@:3}" | make_recording "$1.db"; }

# The host's samples that are left, for each domain, vCPU and mode.
left_in() { json '[.rows[] | "\(.domain)\(.vcpu) \(.mode) \(.samples)"] | sort | join(", ")' -i "$1" --by domain,vcpu,mode event:cycles "${@:2}"; }

@test "guests merge alike together and one at a time, and counts replace nothing" {
	make_host
	make_guest a 'the whole system' '500 main' '500 vmlinux!schedule'
	make_guest b 'the whole system' '250 main' '250 vmlinux!schedule'
	ovprof merge -o once.db host.db a=a.db b=b.db
	ovprof merge -o first.db host.db a=a.db
	ovprof merge -o twice.db first.db b=b.db
	equal "$(json .rows -i twice.db --by domain)" "$(json .rows -i once.db --by domain)"
	equal "$(left_in once.db)" "b0 kernel 250, b0 user 250, hostnull user 100"
	make_guest a 'the whole system' 'event cycles period=0' 'at 1s' 'count cycles 5000'
	ovprof merge -o kept.db host.db a=a.db
	equal "$(info .samples -i kept.db)" 3100
}

@test "the host's samples of what a guest did not record stay" {
	left_after() { make_guest a "$@" && ovprof merge -q host.db a=a.db && left_in ovprof.db domain:a; }
	make_host
	# One program, which ran twice for 100 ms on the second vCPU.
	equal "$(left_after ./job 'with cpu=1' 'at 100ms' '99 main' '1 vmlinux!read' 'at 700ms' '100 main')" \
		"a0 kernel 500, a0 user 500, a1 kernel 400, a1 user 400"
	# User space only.
	equal "$(left_after 'the whole system' '1000 main')" "a0 kernel 500, a1 kernel 500"
	# An event that says nothing about time.
	equal "$(left_after 'the whole system' 'event page-faults' '500 main' '500 vmlinux!read')" "$(left_in host.db domain:a)"
}

@test "merge warns of one machine twice at one time" {
	make_host
	cp host.db again.db
	sqlite3 again.db "UPDATE runs SET start_clock = 1"
	refuses 1 "hold the same samples" ovprof merge host.db again.db
	sqlite3 again.db "UPDATE recording SET uuid = 'another'"
	run ovprof merge host.db again.db
	contains "$output" "some work counts twice"
	equal "$(sqlite3 ovprof.db "SELECT count(*) FROM domains WHERE name = 'a'")" 2
}

@test "a filter for a process says why a guest has none" {
	printf '%s\n' '300 main' 'domain web' 'process ? pid=unknown' '1 vmlinux!read' | make_recording ovprof.db
	refuses 1 "The values of process: are app. A guest's own processes are known only if" ovprof report domain:web process:nginx
	contains "$(ovprof report process:app 2>&1)" "leaves out 1 sample whose process is not known"
	printf '%s\n' '300 main' 'process ?' '1 main' 'domain web' 'process init' '200 main' | make_recording read.db
	refuses 1 "The values of process: are" ovprof report -i read.db domain:web process:nginx
	lacks "$stderr" --read-guest-memory
}

@test "the same pid in two domains is two rows" {
	columns() { ovprof "$@" --format csv | head -n 1 | sed -E 's/.*(percent|fails),//'; }
	printf '%s\n' 'process init pid=1' '300 main' | make_recording one.db
	printf '%s\n' 'process init pid=1' '300 main' 'domain web' '200 main' '100 main mode=hypervisor' | make_recording two.db
	equal "$(json '[.rows[] | "\(.domain) \(.pid) \(.samples)"] | join(", ")' -i two.db --by pid)" "host 1 300, web 1 200, web 1 100"
	equal "$(json '[.rows[] | "\(.domain) \(.samples)"] | join(", ")' -i two.db --by process)" "host 300, web 300"
	equal "$(columns report -i two.db --by cpu,thread) $(columns report -i two.db --by pid,domain)" "cpu,domain,thread,tid process,pid,domain"
	equal "$(columns diff two.db one.db --by comm)" domain,thread
	equal "$(columns report -i one.db --by pid) $(columns report -i two.db --by cpu)" "process,pid cpu"
}

# kernel_work SECONDS PREFIX SHIFT: in each 10 ms, ten addresses of the function `work`, moved by SHIFT.
kernel_work() {
	awk -v seconds="$1" -v prefix="$2" -v shift="$3" 'BEGIN { for (i = 0; i < 1000 * seconds; i++) print "1 vmlinux!" prefix (shift + i % 10) }'
}

@test "a guest's own recording names the host's other samples of the same boot, and of no other" {
	local text=$((0x1000))
	hosts_work() { kernel_work "$1" '?guest-kernel@' $((text + $2)); }
	named() { json '[.rows[] | select(.symbol == "work").samples] | add // 0' domain:a "$@"; }
	merge_with() { make_guest a 'the whole system' 'image vmlinux' "function work start=$text" "$@" && ovprof merge -q host.db a=a.db; }

	# The guest runs from 1 s to 4 s. Before and after, the host misses a reboot that moves the kernel.
	{
		echo 'domain a'
		hosts_work 1 16
		hosts_work 3 0
		echo '1 vmlinux!?guest-kernel@4101 every=0'
		hosts_work 1 32
		echo '1 vmlinux!?guest-kernel@4101'
	} | make_recording host.db
	merge_with 'at 2s' "$(kernel_work 1 work@ 0)"
	equal "$(named time:..1s) $(named time:4s..)" "0 0"
	holds "$(named time:1s..2s) >= 990 && $(named time:3s..4s) >= 990"
	equal "$(info .samples)" 5002

	# These addresses are in the same function, but the host sampled them only in an earlier boot.
	merge_with 'at 2s' "$(kernel_work 1 work@ 16)"
	equal "$(named) $(named time:2s..3s)" "1000 1000"
}
