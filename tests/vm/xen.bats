#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Real Xen, with NMIs in place of counter overflows: two paravirtualized guests, "alpha" and "beta".

load lib
load inside
load ../browser

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	prepare_nested_guests
	cp "$(lab xen)/xen-syms" .
	cp xen-syms other-xen-syms
	damage other-xen-syms 1 8 "$((0x$(readelf -SW xen-syms | sed -n 's/.*build-id  *NOTE  *[^ ]* \([^ ]*\).*/\1/p') + 16))" 20
	guest --xen 6.1-generic <<-'END'
		start() {
			ln -sf /var/log/xen/console/guest-$1.log /tmp/$1.log
			xl create /dev/null "name='$1'; type='pv'; kernel='/work/$2'; ramdisk='/nested.cpio'; memory=200; vcpus=${4:-1};
				extra='console=hvc0 quiet mitigations=off cryptomgr.notests $3'"
		}
		await() { until [ "$(grep -c "$2" /tmp/$1.log)" -ge ${3:-1} ]; do sleep 0.5; done; }
		tell() { echo $2 >$(xenstore-read /local/domain/$(xl domid $1)/console/tty); }
		kill_recorder() { kill -9 $!; wait $! || [ $? = 137 ]; }

		xl sched-credit -d 0 -w 2048
		start alpha 6.1.vmlinuz job=random
		start beta 6.12.vmlinuz 'job=yield cpus=2' 2
		deadline=$(($(date +%s) + 150))
		until grep -q 'warmed up' /tmp/alpha.log && grep -q 'ready to' /tmp/beta.log; do
			[ $(date +%s) -lt $deadline ] || { tail /tmp/alpha.log /tmp/beta.log && echo "the first guests did not boot" && exit 1; }
			sleep 0.5
		done

		is_refused ovprof record --passive-domains delta true 2>unknown.txt
		is_refused ovprof record --xen other-xen-syms true 2>other.txt
		# Only about one poll in 150 finds beta in the functions that yield.
		ovprof record --source xen-poll -F 97 --duration 40s -o poll.db
		ovprof record --source xen-poll -F 499 -o killed.db &
		until [ -e killed.db ]; do sleep 0.5; done
		sleep 2
		kill_recorder
		xl list >after-poll.txt
		xl vcpu-pin 0 0 1
		ovprof record --source xen-poll -F 499 --duration 1s -o pinned-poll.db
		xl vcpu-pin 0 0 all

		tell alpha twins && tell beta twins
		await alpha started && await beta started
		export console=$(xenstore-read /local/domain/$(xl domid alpha)/console/tty)
		ovprof record --source xen-poll -g -o inside.db --read-guest-memory --guest-root alpha=files -- \
			sh -c 'sleep 15; sh enough.sh 2 240 -i inside.db --by process domain:alpha mode:user process:first,second
				echo stacks >$console; until grep -q unwound /tmp/alpha.log; do sleep 0.5; done'
		tell alpha calm && tell beta calm
		# At this rate, a guest is paused for much of the time.
		ovprof record --source xen-poll -g -F 997 --passive-domains beta -o stopped.db --read-guest-memory &
		until ovprof report -i stopped.db process:calls 2>/dev/null | grep -q '^ *[0-9.]*%'; do sleep 1; done
		for round in 1 2 3 4; do
			kill -STOP $! && sleep 1 && xl list beta >>after-pauses.txt && kill -CONT $! && sleep 0.2
		done
		kill_recorder
		sleep 0.5 && xl list beta >>after-pauses.txt

		# Like overflows, NMIs come only while the counters run. Xen can panic if one comes as they stop.
		cat >nmis <<-'NMIS'
			turn() {
				echo "NMIs $1"
				until [ $(dd if=/dev/port bs=1 skip=$((0x378)) count=1 2>/dev/null | od -An -tu1) = $2 ]; do sleep 0.1; done
			}
			turn on 1 && eval "$1" && turn off 0
		NMIS
		rm -f killed.db*
		ovprof record --source xen -o killed.db 2>/dev/null &
		sh nmis 'until ovprof report -i killed.db --by domain 2>/dev/null | grep -q %; do sleep 1; done'
		is_refused ovprof record --source xen -o second.db true 2>second.txt
		kill_recorder
		ovprof record --xen xen-syms --passive-domains alpha,$(xl domid beta) -e cycles,instructions -o xen.db sh nmis 'sleep 7'
		ovprof record --xen xen-syms -e cycles:h -o modes.db sh nmis 'sleep 2'
		xl vcpu-pin alpha 0 1
		ovprof record --source xen -o pinned.db sh nmis 'sleep 1 && xl vcpu-pin alpha 0 0 && sleep 1 && xl vcpu-pin alpha 0 all && sleep 1'

		export HOME=/tmp
		opcontrol --xen=xen-syms --no-vmlinux --separate=cpu --session-dir=oprofile
		opcontrol --start --passive-domains=1,2 --passive-images=6.1.vmlinuz,6.12.vmlinuz
		sh nmis 'sleep 5'
		opcontrol --dump
		opreport --session-dir=oprofile -l -m cpu >opreport.txt
		opcontrol --shutdown

		tell alpha record
		ovprof record --active-domains 0,alpha -o host.db sh nmis 'until grep -q recorded /tmp/alpha.log; do sleep 0.5; done' 2>host.txt
		cp /tmp/alpha.log alpha.log

		# The recorder restarts xenoprof when it finds that a guest has come or gone. It scans the guests
		# between any two commits.
		last_commit() {
			ovprof info -i changes.db --format json | tr -d ' \n' |
				sed 's/.*"start":\([0-9.]*\),"duration":\([0-9.]*\)}.*/\1 \2/' | awk '{ printf "%.0f", 1000 * ($1 + $2) }'
		}
		await_commit_after() { until [ "$(last_commit)" -gt $1 ]; do sleep 0.3; done; }
		await_scan() { await_commit_after $(($(date +%s) + 1))000 && await_commit_after $(last_commit); }
		await_second() { until ovprof report -i churn.db second_leaf time:-2s.. 2>/dev/null | grep -q '^ *[0-9.]*%'; do sleep 1; done; }
		tell alpha churn
		ovprof record --source xen-poll -g -F 31 --passive-domains alpha -o churn.db --read-guest-memory &
		poller=$!
		await_second
		ovprof record --source xen --guest-image alpha=6.1.vmlinuz -o changes.db &
		recorder=$!
		until [ -e changes.db ]; do sleep 0.5; done
		sh nmis 'sleep 4'
		old=$(xl domid alpha)
		tell alpha reboot
		until xl list | awk -v old=$old '$1 == "alpha" && $2 != old && $6 > 0' | grep -q .; do sleep 0.5; done
		await_scan
		sh nmis 'until [ $(grep -c "warmed up" /tmp/alpha.log) = 2 ]; do sleep 0.5; done; sleep 4'
		tell alpha churn
		await_second
		sh enough.sh 5 1 -i churn.db --by pid second_leaf
		kill $poller && wait $poller
		xl destroy alpha
		await_scan
		sh nmis 'sleep 4'
		kill $recorder
		wait $recorder
		xl list >after-changes.txt
	END
	recording_from_console alpha.log >alpha.db
	recording_from_console alpha.log stacks >alpha-stacks.db
}

@test "xenoprof: each guest's hot function is under that guest only, and the split reads 75/25" {
	guests_are_apart -i xen.db "${both[@]}" event:cycles
	passive_split_holds -i xen.db event:cycles
	equal "$(json '.rows[0].vcpu' -i xen.db --by vcpu domain:beta event:instructions)" 1
	equal "$(json '[.rows[].domain] | unique | join(" ")' -i xen.db --by domain domain:0,2)" "beta host"
	contains "$(ovprof report -g -i xen.db 2>&1 >/dev/null)" "has no stacks, and its source cannot record any"
}

@test "xenoprof: the hypervisor is named, and charged to the domain that it ran for" {
	equal "$(json '[.rows[].mode] | sort | join(" ")' -i xen.db --by domain,mode domain:beta event:cycles)" "hypervisor kernel user"
	equal "$(json '[.rows[].image] | unique | join(" ")' -i xen.db mode:hypervisor)" xen
	holds "$(json '[.rows[] | select(.symbol == null).percent] | add // 0' -i xen.db mode:hypervisor event:cycles) < 20"
	json '.rows[] | select(.symbol) | "\(.address) \(.symbol)"' -i xen.db --by address mode:hypervisor >ours
	holds "$(wc -l <ours) > 20"
	cut -d' ' -f1 ours | addr2line -f -e xen-syms | awk 'NR % 2' | paste -d' ' ours - >both
	holds "$(awk '$2 == $3' both | wc -l) > 0.9 * $(wc -l <both)"
}

@test "xenoprof: an event's modes are kept to" {
	equal "$(json '[.rows[].mode] | join(" ")' -i modes.db --by mode)" hypervisor
}

@test "the hypervisor is annotated, and the page and pprof tell the domains apart" {
	local symbol
	symbol=$(top_symbol -i xen.db mode:hypervisor event:cycles 'symbol:*')
	equal "$(samples_on ': +[a-z]' -i xen.db --xen xen-syms --no-inline -n all --context all event:cycles mode:hypervisor "symbol:$symbol")" \
		"$(samples_of "$symbol" -i xen.db event:cycles mode:hypervisor)"
	ovprof export -i xen.db -o xen.pb.gz
	contains "$(go tool pprof -top -sample_index=cycles_samples -nodefraction=0 -tagfocus=domain=beta xen.pb.gz)" \
		"accounting for $(json .samples -i xen.db event:cycles domain:beta),"
	ovprof export -i xen.db -o xen.html
	start_browser "$BATS_TEST_TMPDIR"
	open_page xen.html
	equal "$(text_of '#legend')" userkernelhypervisorguest
	choose domain beta
	equal "$(shown_samples)" "$(json .samples -i xen.db event:cycles domain:beta)"
}

@test "xenoprof: /proc/xen/xensyms gives the names that xen-syms does" {
	equal "$(json '.rows[0].symbol | type' -i host.db mode:hypervisor 'symbol:*')" string
	json '.rows[] | select(.symbol) | "\(.address) \(.symbol)"' -i host.db --by address mode:hypervisor >running
	cut -d' ' -f1 running | addr2line -f -e xen-syms | awk 'NR % 2' | paste -d' ' running - >both
	holds "$(awk '$2 == $3' both | wc -l) > 0.9 * $(wc -l <both)"
}

@test "xenoprof: a run that was killed does not block the next, and one that lives does" {
	contains "$(<second.txt)" "another ovprof is using xenoprof"
	equal "$(info .complete -i killed.db) $(info .complete -i xen.db)" "false true"
	holds "$(info .samples -i killed.db) > 0"
}

@test "xenoprof: a guest is named on each boot, and the others are still sampled after it is destroyed" {
	equal "$(sqlite3 changes.db "SELECT count(DISTINCT d.number) FROM functions f JOIN images i ON i.id = f.image
		JOIN domains d ON d.id = i.domain WHERE f.name = 'chacha_permute' AND d.name = 'alpha'")" 2
	holds "$(json .samples -i changes.db domain:beta time:-3s..) > 0"
	equal "$(info .lost -i changes.db)" 0
	# No dead domain is kept.
	equal "$(awk 'NR > 1 { print $1 }' after-changes.txt | xargs)" "Domain-0 beta"
}

@test "xenoprof: a guest's reboot leaves no gap in the samples of the others" {
	runs_throughout beta changes.db
	holds "$(info .throttled_ns -i changes.db) < 2e9"
}

@test "opcontrol samples passive domains, under Xenoprof's names" {
	grep -E ' domain1-kernel +chacha_permute$' opreport.txt
	grep -E ' domain1-apps +\(no symbols\)$' opreport.txt
	grep -E ' domain2-xen +[a-z_]+$' opreport.txt
}

@test "opreport's cpu: selects the vCPU" {
	local busy
	count() { opreport --session-dir=oprofile -ln -m cpu "$@" | awk '{ n += $1 } END { print n }'; }
	busy=$(json .samples --session-dir oprofile domain:beta vcpu:1)
	holds "$busy > 100"
	equal "$(count cpu:1) $(count domain:beta vcpu:1)" "$busy $busy"
	equal "$(count cpu:0)" "$(json .samples --session-dir oprofile vcpu:0)"
	equal "$(opreport --session-dir=oprofile -l | grep '^Samples on' | xargs)" "Samples on CPU 0 Samples on CPU 1"
}

@test "xenoprof: a sample has a physical CPU only while its vCPU is pinned" {
	# The samples around a change have none.
	[[ $(json '[.rows[] | .cpu // "-" | tostring] | join("")' -i pinned.db -I 10ms --by cpu domain:alpha) =~ ^1+-+0+-+$ ]]
	is_null "$(json '.rows[].cpu' -i pinned.db --by cpu domain:host,beta)"
	is_null "$(json '.rows[].cpu' -i xen.db --by cpu event:cycles)"
}

@test "polling: dom0's samples have their vCPU, and a physical CPU only if that is pinned" {
	place() { json '[.rows[] | "vcpu \(.vcpu) cpu \(.cpu)"] | join(", ")' -i "$1" --by vcpu,cpu domain:host; }
	equal "$(place poll.db)" "vcpu 0 cpu null"
	equal "$(place pinned-poll.db)" "vcpu 0 cpu 1"
	holds "$(json .samples -i poll.db domain:host mode:user 'symbol:*') > 0"
}

@test "polling: each guest's hot function is under that guest only, and the split reads 75/25" {
	guests_are_apart -i poll.db "${both[@]}"
	passive_split_holds -i poll.db
	equal "$(json '[.rows[].cpu | type] | unique | join(" ")' -i poll.db --by cpu domain:alpha,beta)" number
	holds "$(json .samples -i poll.db domain:host process:ovprof) > 0"
}

@test "polling: no guest stays paused, even after kill -9" {
	equal "$(awk '$1 ~ /alpha|beta/ && $5 !~ /p/' after-poll.txt | wc -l)" 2
	equal "$(awk '$1 == "beta" && $5 !~ /p/' after-pauses.txt | wc -l)" 5
}

@test "polling: two programs at the same addresses each have their process, and split 75/25 by caller" { twins_split_by_caller; }
@test "polling: a program is named from --guest-root, then or later, or by its dynamic symbols" { names_need_a_file_or_dynamic_symbols; }
@test "polling: 95% of a guest's samples have a process and a name, and 90% a whole stack" { nearly_all_is_known; }
@test "polling: a guest's module is named, and its stacks reach the process" { modules_are_named_and_unwound; }
@test "polling: the result agrees with the guest's own recording" { agrees_with_the_guests_own_recording; }
@test "polling: execs, exits and a reboot give no wrong name" { no_name_is_wrong churn.db; }

@test "an active guest's own samples replace the host's" {
	contains "$(<host.txt)" "the guest beta is not sampled"
	active_guest_merges
}

@test "an unknown domain and another build of Xen are refused" {
	contains "$(<unknown.txt)" "Xen has no running domain 'delta'"
	contains "$(<unknown.txt)" "alpha (1), beta (2)"
	contains "$(<other.txt)" "other-xen-syms is not the Xen that ran"
	refuses 1 "is not the Xen that ran" ovprof report -i xen.db --xen other-xen-syms
}
