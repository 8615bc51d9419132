#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Real KVM, in a guest: "alpha" runs Linux 6.1 and "beta" 6.12, both with KASLR on. "gamma" starts later,
# with the newest kernel.

load lib
load inside

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	prepare_nested_guests
	install -m 644 "$(lab kernel latest)/vmlinuz" latest.vmlinuz
	# Firmware in which every instruction jumps to itself.
	perl -e 'print "\xeb\xfe" x 32768' >loop.rom
	guest --kvm 6.1 /usr/bin/nice <<-'END'
		# start NAME NICENESS KERNEL JOB [OPTION...]: busy guests must leave the recorder its time.
		start() {
			name=$1 niceness=$2 kernel=$3 job=$4
			shift 4
			mkfifo /tmp/$name.in
			nice -n $niceness qemu-system-x86_64 -accel kvm -cpu qemu64 -m 256 -nodefaults -display none -L /usr/share/qemu \
				-serial stdio -kernel $kernel -initrd /nested.cpio -pidfile /tmp/$name.pid "$@" \
				-append "console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check $job" \
				<>/tmp/$name.in >$name.log 2>&1 &
		}
		await() { until [ "$(grep -c "$2" $1.log)" -ge ${3:-1} ]; do sleep 0.5; done; }
		tell() { echo $2 >/tmp/$1.in; }
		await_samples() {
			for try in $(seq 100); do
				! ovprof report -i changes.db "$@" 2>/dev/null | grep -q '^ *[0-9.]*%' || return 0
				sleep 1
			done
			set +x
			echo "no samples match $*, but these came last:"
			ovprof report -i changes.db --by domain,process,image,symbol domain-exclude:host mode:user time:-60s.. --limit 8
			tail -n 6 changes.txt alpha.log
			return 1
		}
		uptime() { cut -d. -f1 /proc/uptime; }

		qemu-system-x86_64 -accel kvm -cpu qemu64 -m 64 -nodefaults -display none -bios loop.rom -name other &
		until ls -l /proc/$!/fd | grep -q kvm-vcpu; do sleep 0.2; done
		ovprof record -g -F 199 --duration 2s -o other.db -p $! --read-guest-memory 2>other.txt
		kill -9 $!

		start beta 19 6.12.vmlinuz 'job=yield cpus=2 maxcpus=1' -name guest=beta,debug-threads=off -smp 2
		await beta 'ready to'
		start alpha 14 6.1.vmlinuz job=random -name alpha -uuid 0a1b2c3d-0000-4000-8000-000000000001
		await alpha 'warmed up'
		tell alpha symbols
		await alpha listed

		ovprof record -a -F 499 --duration 6s -o plain.db 2>plain.txt
		ovprof record -a -F 499 --duration 6s -o given.db --guest-image alpha=6.1.vmlinuz --guest-image beta=6.1.vmlinuz \
			--guest-image delta=6.1.vmlinuz --guest-root alpha=files --guest-root epsilon=files 2>given.txt
		ovprof record -F 499 --duration 8s -o one.db -p $(cat /tmp/beta.pid) --read-guest-memory

		ovprof record -a -F 199 -o host.db -- sh -c 'echo record >/tmp/alpha.in; until grep -q recorded alpha.log; do sleep 0.5; done'

		mount -t tracefs tracefs /sys/kernel/tracing
		ovprof record -e kvm-exits --duration 3s -o exits.db -p $(cat /tmp/alpha.pid) --guest-image 6.1.vmlinuz

		tell alpha twins && tell beta twins
		await alpha started && await beta started
		ovprof record -a -g -F 499 -o inside.db --read-guest-memory --guest-root alpha=files -- \
			sh -c 'sleep 10; sh enough.sh 2 250 -i inside.db --by process domain:alpha mode:user process:first,second
				echo stacks >/tmp/alpha.in; until grep -q unwound alpha.log; do sleep 0.5; done'
		ovprof record -e wall-clock -F 199 -o steal.db -p $(cat /tmp/beta.pid) -- sh -c 'sleep 2; taskset 1 ./first 2500 & taskset 2 ./first 2500; wait'
		tell alpha calm && tell beta calm

		# beta must now have samples in nearly every second, beside all that the host does.
		renice 17 $(ls /proc/$(cat /tmp/beta.pid)/task)
		tell alpha churn
		ovprof record -a -g -F 199 -o changes.db --read-guest-memory 2>changes.txt &
		recorder=$!
		until [ -e changes.db ]; do sleep 0.5; done
		began=$(uptime)
		await_samples domain:alpha chacha_permute process:calls
		await_samples domain:alpha second_leaf
		tell alpha reboot
		await alpha 'warmed up' 2
		tell alpha churn
		since_reboot=time:$(($(uptime) - began))s..
		await_samples domain:alpha chacha_permute process:calls $since_reboot
		await_samples domain:alpha second_leaf $since_reboot
		sh enough.sh 5 1 -i changes.db --by pid domain:alpha second_leaf
		kill -9 $(cat /tmp/alpha.pid)
		start gamma 14 latest.vmlinuz job=random -name gamma
		await gamma 'warmed up'
		await_samples domain:gamma process:split
		sleep 6
		kill $recorder
		wait $recorder
		kill -9 $(cat /tmp/beta.pid) $(cat /tmp/gamma.pid)
	END
	recording_from_console alpha.log >alpha.db
	recording_from_console alpha.log stacks >alpha-stacks.db
}

@test "record -a charges samples to each VM and vCPU, with no option" {
	equal "$(json '[.rows[].domain] | sort | join(" ")' -i plain.db --by domain)" "alpha beta host"
	equal "$(json '[.rows[].vcpu | tostring] | join(" ")' -i plain.db --by vcpu domain:alpha mode:user,kernel)" 0
	equal "$(json '.rows[0].vcpu' -i plain.db --by vcpu domain:beta mode:user,kernel)" 1
	holds "$(json .samples -i plain.db domain:beta vcpu:1 cpu:0-1 event:cpu-clock) > 200"
}

@test "a guest's code has no name until its kernel is given, and info says what is needed" {
	equal "$(json '[.rows[].symbol | values] | length' -i plain.db domain:alpha,beta mode:user,kernel)" 0
	contains "$(ovprof info -i plain.db)" --guest-image
	contains "$(<plain.txt)" "record with --read-guest-memory"
}

@test "the VMM's and the host kernel's work is the hypervisor's share of each guest" {
	equal "$(json '[.rows[].mode] | sort | join(" ")' -i plain.db --by domain,mode domain:alpha)" "hypervisor kernel user"
	equal "$(json '[.rows[].image | endswith(" (host)")] | all' -i plain.db domain:alpha,beta mode:hypervisor)" true
	holds "$(json '[.rows[] | select(.symbol != null).samples] | add' -i plain.db domain:alpha,beta mode:hypervisor) > 0"
	equal "$(json '[.rows[] | select(.process // "" | test("qemu"))] | length' -i plain.db --by process domain:host)" 0
}

@test "each guest's hot function is under that guest only, and the split reads 75/25" {
	guests_are_apart -i plain.db "${both[@]}"
	passive_split_holds -i plain.db
}

@test "the KASLR offset that the samples verify is the guest's own" {
	local start end
	start=$(awk '$3 ~ /^chacha_permute/ { print $1 }' alpha.log)
	end=$(awk '$3 ~ /^chacha_block_generic/ { print $1 }' alpha.log)
	equal "$(json "[.rows[].address | . >= \"0x$start\" and . < \"0x$end\"] | length > 0 and all" \
		-i plain.db "${both[@]}" --by address domain:alpha mode:kernel chacha_permute)" true
	equal "$(sqlite3 given.db "SELECT printf('%x', anchor_address) FROM images WHERE domain AND anchor IS NOT NULL")" \
		"$(awk '$3 ~ /^_stext/ { print $1 }' alpha.log)"
}

@test "names given at record time are saved; a wrong kernel and an unknown guest are reported" {
	equal "$(top_symbol -i given.db domain:alpha mode:kernel)" chacha_permute
	holds "$(json '[.rows[] | select(.symbol == null).percent] | add // 0' -i given.db domain:alpha mode:kernel) < 2"
	equal "$(json '[.rows[].symbol | values] | length' -i given.db domain:beta mode:kernel)" 0
	contains "$(<given.txt)" "6.1.vmlinuz is not the kernel that beta runs"
	contains "$(<given.txt)" "no guest is called delta"
	contains "$(<given.txt)" "files was not used, as no guest is called epsilon"
	equal "$(grep -c 'was not used' given.txt)" 2
	refuses 1 "6.12.vmlinuz is not the kernel that alpha runs" ovprof report -i plain.db --guest-image alpha=6.12.vmlinuz
	refuses 1 "guest alpha: 6.12.vmlinuz is not the kernel that ran" ovprof report -i given.db --guest-image alpha=6.12.vmlinuz
	refuses 1 "has no guest 'delta'" ovprof report -i plain.db --guest-image delta=6.1.vmlinuz
}

@test "a guest's kernel has lines, from its vmlinux, and is annotated" {
	contains "$(json '.rows[0].line' -i plain.db --by line --guest-image "alpha=$(lab vmlinux 6.1)" domain:alpha chacha_permute)" .
	equal "$(samples_on ': +[a-z]' -i plain.db "${both[@]}" --context all chacha_permute)" "$(samples_of chacha_permute -i plain.db "${both[@]}")"
}

@test "-p on a VMM is that VM alone, and its memory gives its names" {
	equal "$(json '[.rows[].domain] | join(" ")' -i one.db --by domain)" beta
	holds "$(json '[.rows[] | select(.symbol == null).percent] | add // 0' -i one.db mode:kernel) < 2"
	equal "$(ovprof report -i one.db --format csv --by address mode:kernel 'symbol:*sched*')" \
		"$(ovprof report -i one.db --format csv --by address mode:kernel 'symbol:*sched*' --guest-image 6.12.vmlinuz)"
}

@test "an active guest's own samples replace the host's" {
	active_guest_merges
}

@test "guests that reboot, die and start are named on each boot, and cost the others nothing" {
	local boots="SELECT count(DISTINCT d.generation) FROM functions f JOIN images i ON i.id = f.image
		JOIN domains d ON d.id = i.domain WHERE f.name = 'chacha_permute' AND d.name"
	equal "$(sqlite3 changes.db "$boots = 'alpha'") $(sqlite3 changes.db "$boots = 'gamma'")" "2 1"
	equal "$(samples_of chacha_permute -i changes.db domain:beta mode:kernel time:-3s..)" 0
	equal "$(info .complete -i changes.db)" true
	runs_throughout beta changes.db
}

@test "two programs at the same addresses each have their process, and split 75/25 by caller" { twins_split_by_caller; }
@test "a program is named from --guest-root, then or later, or by its dynamic symbols" { names_need_a_file_or_dynamic_symbols; }
@test "95% of a guest's samples have a process and a name, and 90% a whole stack" { nearly_all_is_known; }
@test "a guest's module is named, and its stacks reach the process" { modules_are_named_and_unwound; }
@test "the result agrees with the guest's own recording" { agrees_with_the_guests_own_recording; }
@test "execs, exits and a reboot give no wrong name" { no_name_is_wrong changes.db; }

@test "a guest with the newest kernel has whole stacks too" {
	holds "$(stack_percent '^gamma/calls;_start;.*;main;.*;do_syscall_64;.*;chacha_permute$' -i changes.db domain:gamma time:-5s.. chacha_permute) > 95"
	holds "$(stack_percent '^gamma/split;_start;.*;main;heavy$' -i changes.db domain:gamma time:-5s.. heavy) > 95"
}

@test "a guest that is not Linux has samples with no names, and a note says why" {
	equal "$(json '[.rows[] | "\(.domain) \(.image) \(.process)"] | join(", ")' -i other.db --by domain,image,process mode:user,kernel)" "other [guest] null"
	contains "$(<other.txt)" "from the memory of other, as no running x86-64 Linux was found"
}

@test "a vCPU's runnable time is its guest's steal time" {
	equal "$(json '[.rows[].domain] | join(" ")' -i steal.db --by domain state:steal)" beta
	equal "$(json '.rows | length' -i steal.db --by tid state:steal)" 2
	holds "$(json '.rows[0].weight' -i steal.db --by domain state:steal) > 3e9"
}

@test "a Linux guest's exits have its kernel's functions" {
	holds "$(json '[.rows[] | select(.symbol).samples] | add' -i exits.db mode:kernel) > 0.9 * $(json .samples -i exits.db mode:kernel)"
}

@test "a kernel's instructions are where objdump has them, and verify only the right KASLR offset" {
	# Every function but the few that objdump cannot decode: 32-bit code, and instructions that overlap.
	objdump -d --no-show-raw-insn -j .text "$(lab vmlinux 6.1)" |
		perl -00 -ne 'no warnings; next if /\t(\(bad\)|\.byte)/;
			printf "%x\n", hex($1) + 0x1e00000 while /^(ffff\w+):\t(?!int3|nop$)/gm' |
		shuf --random-source=6.1.vmlinuz >addresses
	holds "$(wc -l <addresses) > 2e6"
	equal "$(verify_kernel 6.1.vmlinuz <addresses)" "0x1e00000 0"
	head -n 60000 addresses >many
	refuses 1 "is not the kernel" verify_kernel 6.12.vmlinuz <many
	head -n 10 addresses >few
	refuses 1 "too few" verify_kernel 6.1.vmlinuz <few
}
