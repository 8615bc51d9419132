#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The whole system of an x86-64 guest, on Debian's kernel with KASLR on.

load lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile chain chain.c
	compile early chain.c -DHOT=was_running
	compile tasks tasks.c
	cp "$(lab kernel 6.1)/vmlinuz" .
	mkdir -p root/etc/pam.d
	printf '%s required /lib/x86_64-linux-gnu/security/pam_permit.so\n' auth account session >root/etc/pam.d/sudo
	printf 'Defaults !fqdn\nuser ALL = (ALL) NOPASSWD: ALL\n' >root/etc/sudoers
	chmod 440 root/etc/sudoers
	mkdir -p root/source/scripts root/source/build/examples
	cp "$tests"/../scripts/{quickstart,lib.bash} root/source/scripts
	cp "$build/examples/workload" root/source/build/examples
	ln -s /usr/bin/ovprof root/source/build
	install -D /lib/terminfo/v/vt100 root/lib/terminfo/v/vt100
	guest 6.1 /bin/bash /usr/bin/script /usr/bin/sudo /usr/libexec/sudo/sudoers.so /lib/x86_64-linux-gnu/security/pam_permit.so <<-'END'
		ovprof record -a -F 499 -e cpu-clock,page-faults/period=10/ -o both.db -- \
			sh -c 'taskset 1 ./chain 600000 & taskset 2 ./tasks faults 50000; sleep 1; kill $!'
		ovprof record -F 997 -g -o kernel.db -- sh -c 'dd if=/dev/urandom of=/dev/null bs=64k count=500; find /sys >/dev/null'
		cp /proc/kallsyms kallsyms

		mkdir -p /sys/fs/cgroup/job/part
		taskset 1 sh -c 'echo $$ >/sys/fs/cgroup/job/part/cgroup.procs; exec ./early 600000' &
		running=$!
		sleep 1
		ovprof record -F 499 -a -C 0 -o cpu.db -- taskset 2 ./chain 2000
		ovprof record -F 499 --cgroup job -o cgroup.db -- taskset 2 ./chain 1000
		ovprof record -F 499 -a -e cpu-clock,page-faults/count/ -o counted.db -- taskset 2 ./tasks faults 50000
		ovprof record -F 499 -e '{cpu-clock,page-faults}:S' -o group.db ./tasks faults 50000 2>counted.txt
		ovprof record -a -g -e page-faults -o idle.db -- sleep 1
		mkdir /dev/pts && mount -t devpts devpts /dev/pts && touch top.txt
		{ until grep -qE 'was_running|EXIT_CODE' top.txt; do sleep 1; done && echo q; } |
			TERM=vt100 /usr/bin/script -efqc 'stty rows 24 cols 100; ovprof top -F 499' top.txt >/dev/null
		kill $running

		is_refused ovprof record -e syscalls:sys_enter_write true 2>no-tracefs.txt
		mount -t tracefs tracefs /sys/kernel/tracing
		ovprof record -e 'syscalls:sys_enter_writ*,kmem:mm_page_alloc' -o traced.db dd if=/dev/zero of=/dev/null count=1000 status=none

		su user -c 'sudo /usr/bin/ovprof record -a -F 499 -o sudo.db -- ./chain 500 && ovprof report -i sudo.db >sudo.txt'
		stat -c %U sudo.db >owner
		su user -c 'OVPROF_QUICKSTART_BUILD=/source/build /bin/bash /source/scripts/quickstart -F 199 -o quick.db' >quick.txt 2>&1
		stat -c %U quick.db >quick-owner
		mkdir -p /home/user && chown user /home/user && cp chain mine && chown user mine
		sed -i '/^user:/ s|:/tmp:|:/home/user:|' /etc/passwd
		su user -c 'sudo /usr/bin/ovprof record -a --arguments -F 499 -o mine.db -- ./mine 500 && rm mine &&
			ovprof report -i mine.db --by line process:mine >mine.txt'
		find /home/user ! -user user >not-theirs
		is_refused su user -c 'ovprof record true' 2>paranoid-3.txt
		is_refused su user -c 'ovprof doctor' >doctor.txt
		sysctl kernel.perf_event_paranoid=2
		is_refused su user -c 'ovprof record -a true' 2>paranoid-2.txt
		su user -c 'ulimit -l 0; ovprof record -g -o user.db ./chain 1000' 2>user.txt

		sysctl kernel.kptr_restrict=2
		ovprof record -F 499 -o hidden.db dd if=/dev/urandom of=/dev/null bs=64k count=200 2>hidden.txt
		sysctl kernel.kptr_restrict=0
		ovprof record -F 499 --vmlinux vmlinuz -o given.db dd if=/dev/urandom of=/dev/null bs=64k count=200

		sysctl kernel.perf_cpu_time_max_percent=25 kernel.perf_event_max_sample_rate=250
		ovprof record -e cpu-clock/period=250007/ -o throttled.db ./chain 1000
	END
	guest 6.1 <<<'cp /proc/kallsyms kallsyms-after-reboot'
}

# kernel_names FILE [OPTION...]
kernel_names() { ovprof report --by address --format csv image:vmlinux -i "$@"; }

@test "cpu: and event: separate two pinned workloads" {
	equal "$(info .map_losses -i both.db)" 0
	equal "$(top_symbol -i both.db cpu:0 event:cpu-clock)" hot
	equal "$(top_symbol -i both.db cpu:1 event:page-faults)" touch
	# Whatever else faults on that CPU takes part of a period.
	holds "($(samples_of touch -i both.db event:page-faults) - 5000) ^ 2 <= 15 ^ 2"
	equal "$(samples_of hot -i both.db cpu:1) $(samples_of touch -i both.db cpu:0)" "0 0"
	holds "$(samples_of hot -i both.db event:page-faults) <= 1"
}

@test "-C and --cgroup narrow it, and a process that was running is named" {
	equal "$(json '[.rows[].cpu] | join(" ")' -i cpu.db --by cpu) $(top_symbol -i cpu.db)" "0 was_running"
	equal "$(json '[.rows[].cgroup] | join(" ")' -i cgroup.db --by cgroup) $(top_symbol -i cgroup.db)" "/job/part was_running"
	equal "$(top_symbol -i cpu.db cgroup:job)" was_running
}

@test "with KASLR on, Debian's vmlinux gives the same names as kallsyms" {
	vmlinux=$(lab vmlinux 6.1)
	[[ $(grep ' _stext$' kallsyms) != "$(nm "$vmlinux" | grep ' _stext$')" ||
		$(grep ' _stext$' kallsyms-after-reboot) != "$(grep ' _stext$' kallsyms)" ]]
	holds "$(json '.rows | length' -i kernel.db image:vmlinux) > 30"
	# Without the saved names, only the file can give them.
	cp kernel.db bare.db
	sqlite3 bare.db "UPDATE functions SET name = NULL, unnamed = 'kernel-absent'"
	equal "$(kernel_names bare.db --vmlinux "$vmlinux")" "$(kernel_names kernel.db)"
	equal "$(kernel_names bare.db --vmlinux vmlinuz)" "$(kernel_names kernel.db)"
	equal "$(json '[.rows[] | select(.symbol == null)] | length' -i kernel.db image:vmlinux)" 0
}

@test "a recording that spans two kernels takes the file of either, and finds it by its release" {
	cp kernel.db bare.db
	sqlite3 bare.db "UPDATE functions SET name = NULL, unnamed = 'kernel-absent'"
	cp bare.db earlier.db
	sqlite3 earlier.db "UPDATE images SET build_id = 'ffff' || substr(build_id, 5) WHERE kind = 'kernel';
		UPDATE runs SET kernel = 'earlier', boot_id = NULL; UPDATE sessions SET name = 'earlier'"
	ovprof merge -o two.db earlier.db bare.db
	equal "$(kernel_names two.db --vmlinux vmlinuz session:current)" "$(kernel_names kernel.db)"
	is_null "$(top_symbol -i two.db --vmlinux vmlinuz session:earlier image:vmlinux)"
	install -D vmlinuz "sysroot/boot/vmlinuz-$(info '.runs[0].kernel' -i kernel.db)"
	equal "$(kernel_names two.db --root sysroot session:current)" "$(kernel_names kernel.db)"
}

@test "a System.map, and kallsyms saved after a reboot, give the same names too" {
	nm -n "$(lab vmlinux 6.1)" >System.map
	equal "$(kernel_names kernel.db --vmlinux System.map)" "$(kernel_names kernel.db)"
	equal "$(kernel_names kernel.db --vmlinux kallsyms-after-reboot)" "$(kernel_names kernel.db)"
	equal "$(json '.rows[0].symbol != null' -i given.db image:vmlinux)" true
}

@test "another build's kernel is refused, with both build ids" {
	other=$(lab kernel 6.12)/vmlinuz
	refuses 1 "not $(build_id "$(lab vmlinux 6.1)")" ovprof report -i kernel.db --vmlinux "$other"
	[[ $stderr =~ its\ build\ id\ is\ [0-9a-f]{40} ]]
	dump_kallsyms "$other" >other.map
	refuses 1 "is not the kernel that ran" ovprof report -i kernel.db --vmlinux other.map
	refuses 1 "a full System.map" ovprof report -i kernel.db --vmlinux "$(lab kernel 6.1)"/boot/System.map-*
}

@test "vmlinux adds lines and inlined functions to joined stacks" {
	vmlinux=$(lab vmlinux 6.1)
	contains "$(json '.rows[].line' -i kernel.db --by line --vmlinux "$vmlinux" 'chacha*')" /lib/crypto/chacha.c:
	holds "$(stack_percent ';vfs_read;new_sync_read;call_read_iter;' -i kernel.db --vmlinux "$vmlinux" 'chacha*') > 90"
}

@test "annotate shows the kernel's code, from vmlinux or vmlinuz, with KASLR on" {
	vmlinux=$(lab vmlinux 6.1)
	objdump -d --no-show-raw-insn --disassemble=chacha_permute "$vmlinux" | sed -n 's/^ffff.......\(.....\):.*/\1/p' >theirs
	holds "$(wc -l <theirs) > 100"
	for image in "$vmlinux" vmlinuz; do
		ovprof annotate -i kernel.db --vmlinux "$image" --view asm --context all chacha_permute >out
		# KASLR leaves the last five digits.
		sed -n 's/.* ffff.......\(.....\): .*/\1/p' out | head -n "$(wc -l <theirs)" | diff - theirs
		equal "$(samples_on ': +[a-z]' -i kernel.db --vmlinux "$image" --context all chacha_permute)" "$(samples_of chacha_permute -i kernel.db)"
	done
	contains "$(ovprof annotate -i kernel.db --vmlinux "$vmlinux" --view source chacha_permute)" lib/crypto/chacha.c
}

@test "lines and inlines equal LLVM's at 10,000 addresses of vmlinux" {
	agrees_with_llvm "$(lab vmlinux 6.1)"
}

@test "kptr_restrict=2 is named as the reason" {
	contains "$(<hidden.txt)" "kernel.kptr_restrict is 2"
	equal "$(top_symbol -i hidden.db mode:kernel) $(info '.unnamed[0].code' -i hidden.db)" "null kernel-hidden"
	is_null "$(top_symbol -i hidden.db mode:kernel --vmlinux vmlinuz)"
}

@test "a user can report on what they recorded under sudo" {
	equal "$(<owner)" user
	grep -qE 'chain +hot$' sudo.txt
}

@test "under sudo, the caller's binary goes to the caller's cache" {
	contains "$(<mine.txt)" chain.c:
	is_empty "$(<not-theirs)"
}

@test "the whole system's arguments are stored only when asked" {
	equal "$(sqlite3 sudo.db 'SELECT count(command), count(ppid) > 0 FROM processes')" "0|1"
	contains "$(json '.rows[].command' -i mine.db --by command process:mine)" "./mine 500"
}

@test "a plain user's quickstart records with sudo, and reports the kernel too" {
	contains "$(<quick.txt)" "Recording with sudo"
	contains "$(<quick.txt)" count_collatz_steps
	contains "$(<quick.txt)" vmlinux
	equal "$(<quick-owner)" user
}

@test "a plain user is told the setting, its value and the smallest fix" {
	contains "$(<paranoid-3.txt)" "kernel.perf_event_paranoid is 3"
	contains "$(<paranoid-3.txt)" "kernel.perf_event_paranoid=2"
	contains "$(<doctor.txt)" "BROKEN"
	contains "$(<paranoid-2.txt)" "kernel.perf_event_paranoid=0"
	contains "$(<user.txt)" "user space only"
	contains "$(<user.txt)" "ulimit -l is 0"
	holds "$(stack_percent ';main;mid;hot$' -i user.db) > 80"
}

@test "throttling shows in every report" {
	holds "$(info .throttled -i throttled.db) > 0 && $(info .throttled_ns -i throttled.db) > 0"
	contains "$(ovprof report -i throttled.db | tr '\n' ' ')" throttled
	contains "$(ovprof report -i throttled.db --format csv 2>&1 >/dev/null)" throttled
}

@test "the recorder's own rings cause no flood of page faults" {
	holds "$(info '.samples + .lost' -i idle.db) < 4000"
	equal "$(info .lost -i idle.db)" 0
}

@test "on this kernel events are read at samples with -a, and otherwise without following children" {
	holds "$(json '[.rows[].weight] | add' -i counted.db event:page-faults) > 45000"
	holds "$(json '[.rows[].weight] | add' -i group.db event:page-faults) > 45000"
	contains "$(<counted.txt)" "cannot follow new threads or children"
}

@test "top with no arguments shows the whole system" {
	contains "$(<top.txt)" was_running
	contains "$(<top.txt)" 'COMMAND_EXIT_CODE="0"'
}

@test "a tracepoint gives a sample each time that it is hit" {
	equal "$(json .samples -i traced.db event:syscalls:sys_enter_write)" 1000
	equal "$(info '[.events[].name] | join(" ")' -i traced.db)" "syscalls:sys_enter_write syscalls:sys_enter_writev kmem:mm_page_alloc"
	equal "$(top_symbol -i traced.db event:kmem:mm_page_alloc)" __alloc_pages
	contains "$(<no-tracefs.txt)" "tracefs mounted"
}
