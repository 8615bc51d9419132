# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see ../lib.bash
# What vm/kmod and vm/latest share: a run of the module in an x86-64 guest, and the checks of what it
# left. Each function takes the kernel.

build_modules() {
	local directory=$BATS_RUN_TMPDIR/perf_pmu-$1
	build_ovprof_module "$1" ovprof.ko || return
	build_ovprof_module "$1" model.ko model || return
	install -D -t "$directory" "$tests/vm/modules/perf_pmu.c"
	echo 'obj-m := perf_pmu.o' >"$directory/Kbuild"
	make -s -C "$(lab headers "$1")" M="$directory" CONFIG_DEBUG_INFO_BTF_MODULES= modules && cp "$directory/perf_pmu.ko" .
}

run_module() {
	mkdir "$BATS_FILE_TMPDIR/$1"
	cd "$BATS_FILE_TMPDIR/$1" || return
	build_modules "$1" &>build.txt || { cat build.txt && false; }
	# gcc gives a leaf no frame, so a walk by frame pointers would skip its caller.
	CC=clang compile split split.c -fno-omit-frame-pointer
	compile other chain.c -DHOT=bystander
	compile tasks tasks.c -no-pie
	compile device device.c
	nm tasks | awk '$3 == "called" { print "mem:0x" $1 ":x" }' >breakpoint
	# The kernel keeps reservations of Intel's counters only on a CPU of Intel's.
	guest_script | guest --cpu=qemu64,vendor=GenuineIntel,family=6,model=15 "$1"
}

guest_script() {
	cat <<-'END'
		fails() { if "$@"; then false; fi; }
		wait_for() { until [ -e $1 ]; do usleep 50000; done; }
		cpu1=/sys/devices/system/cpu/cpu1/online
		kmod='ovprof record --source kmod'

		# While an event is open, others do not have the kernel patch itself, which QEMU gets wrong.
		ovprof count -e page-faults sleep 9999 >/dev/null &

		fails $kmod true 2>unloaded.txt
		insmod ovprof.ko
		./device
		fails ovprof record --source intel true 2>no-pmu.txt
		chmod 666 /dev/ovprof
		fails su user -c "$kmod -o user.db true" 2>user.txt

		$kmod -e $(cat breakpoint) -o calls.db ./tasks calls 1000
		$kmod -e $(cat breakpoint) --buffer-size 4k -o overfull.db ./tasks calls 5000
		taskset 1 ./other 600000 &
		# One run for both, as a busy host makes an emulated timer miss ticks.
		ovprof record -F 499 -o perf.db -- $kmod -F 499 --call-graph fp -o kmod.db taskset 2 ./split 3000
		kill $!
		$kmod -F 499 --call-graph fp -o kernel.db dd if=/dev/urandom of=/dev/null bs=64k count=200
		$kmod -e context-switches -c 1 --call-graph fp -o switches.db sh -c 'usleep 300000; usleep 300000'

		$kmod -a -F 199 -o killed.db &
		wait_for killed.db
		fails $kmod -o second.db true 2>second.txt
		sleep 2
		kill -9 $!
		fails wait $!

		for source in kmod perf; do
			ovprof record --source $source -a -F 199 -o hotplug-$source.db -- sh -c "taskset 2 ./split 500
				echo 0 >$cpu1; ./tasks threads 300 offline; echo 1 >$cpu1; sleep 1; taskset 2 ./other 700"
		done
		echo 0 >$cpu1
		$kmod -a -F 199 -o late.db -- sh -c "echo 1 >$cpu1; sleep 1; taskset 2 ./other 700"

		sysctl kernel.perf_cpu_time_max_percent=25 kernel.perf_event_max_sample_rate=1000
		$kmod -e cpu-clock:1 -o tiny.db ./split 500
		sysctl kernel.perf_event_max_sample_rate=100000 kernel.perf_cpu_time_max_percent=0
		rmmod ovprof

		set +x
		for round in $(seq 50); do
			insmod ovprof.ko
			$kmod -q -e page-faults:u/period=1/ --buffer-size 64k -o round.db ./tasks faults 50
			rmmod ovprof
			echo $round >rounds
		done
		set -x

		insmod model.ko
		model=/sys/module/ovprof/parameters
		intel='ovprof record --source intel -a'
		echo core2 >$model/design
		$intel --fixed-period -e cycles:u/period=30011/,r01cb/period=101/ -o intel.db taskset 2 ./split 3000
		cat $model/design >model.txt
		$intel -c 100070 -o varied.db sleep 1
		$intel -c 100003 -o intel-hotplug.db -- sh -c "echo 0 >$cpu1; echo 1 >$cpu1; sleep 1; taskset 2 ./other 700"
		fails $intel -e r01cb,r04cb true 2>clash.txt

		# The model counts one of each raw event in each tick, but only on a counter that can.
		on_design() {
			echo $1 >$model/design
			$intel -c 101 -e cycles/period=100003/,$2 -o $1.db sleep 0.5
			cat $model/design >$1.txt
		}
		on_design core2 r01cb,r0011
		on_design skylake r01cb,r0011,r01d1,r04a4
		on_design icelake r01cb,r0011,r01d1,r04a4
		on_design alderlake r01cb,r0011,r01d1,r04a4
		on_design alderlake-e r01cb,r0011,r01d1,r04a4
		echo haswell >$model/design
		fails $intel -e r01d1 true 2>sibling.txt
		$intel -e r01c0/period=50/ -o erratum.db true 2>erratum.txt

		echo core2 >$model/design
		insmod perf_pmu.ko
		perf='ovprof count -e r003c'
		fails $perf -- $intel -o refused.db true 2>taken.txt
		$intel -o reserved.db -- sh -c "! $perf true" 2>kept-out.txt
		$perf true
		echo 6 >/sys/module/perf_pmu/parameters/version
		fails $intel -o refused.db true 2>version-6.txt
		echo 2 >/sys/module/perf_pmu/parameters/version
		$perf true

		echo 100 >$model/intel_max_rate
		$intel -c 1 -o intel-tiny.db sleep 1
		echo none >$model/design
		rmmod ovprof
		dmesg >dmesg.txt
	END
}

builds_cleanly() { diff /dev/null "$1/build.txt"; }

breakpoint_is_exact() {
	equal "$(json '[.samples, .lost, .rows[0].symbol] | @tsv' -i "$1/calls.db")" $'1000\t0\tcalled'
	equal "$(info '.runs[0].source' -i "$1/calls.db")" kmod
}

losses_add_up() {
	equal "$(info '[.samples + .lost, .lost > 0] | @tsv' -i "$1/overfull.db")" $'5000\ttrue'
}

timer_agrees_with_perf() {
	for source in kmod perf; do
		split_is "$(samples_of heavy -i "$1/$source.db")" "$(samples_of light -i "$1/$source.db")" 0.75
		equal "$(samples_of bystander -i "$1/$source.db")" 0
	done
	holds "($(json .samples -i "$1/kmod.db" process:split) / $(json .samples -i "$1/perf.db" process:split) - 1) ^ 2 < 0.3 ^ 2"
}

stacks_are_recorded() {
	holds "$(stack_percent ';entry_SYSCALL_64[^;]*;do_syscall_64;.*vfs_read;' -i "$1/kernel.db" 'chacha*') > 95"
	holds "$(stack_percent '^split;.*__libc_start_call_main;main;heavy$' -i "$1/kmod.db" --no-inline heavy) > 95"
	holds "$(stack_percent ';do_syscall_64;.*;do_nanosleep;schedule' -i "$1/switches.db") > 0"
}

kills_and_reloads_are_clean() {
	equal "$(info '[.complete, .samples > 0] | @tsv' -i "$1/killed.db")" $'false\ttrue'
	equal "$(samples_of touch -i "$1/round.db")" 50
	equal "$(<"$1/rounds")" 50
}

hotplug_is_followed() {
	for file in hotplug-kmod hotplug-perf late intel-hotplug; do
		holds "$(samples_of bystander -i "$1/$file.db" cpu:1) > 30"
	done
	holds "$(samples_of worker -i "$1/hotplug-kmod.db" cpu:0) > 10"
	lacks "$(<"$1/dmesg.txt")" "deprecated workqueue"
}

tiny_periods_are_throttled() {
	holds "$(info .throttled -i "$1/tiny.db") > 0 && $(info .throttled -i "$1/intel-tiny.db") > 0"
	holds "$(info '.samples / .runs[0].duration' -i "$1/intel-tiny.db") < 110"
}

intel_driver_counts_exactly() {
	local cycles nmis state
	read -r cycles nmis state <"$1/model.txt"
	equal "$state" "0 0 1"
	equal "$(info '.events[0].count' -i "$1/intel.db")" "$cycles"
	# The last overflow may come too late to be served.
	holds "($(json .samples -i "$1/intel.db" event:cycles) - int($cycles / 30011) + 0.5) ^ 2 < 1"
	holds "($(json .samples -i "$1/intel.db" event:r01cb) - int($cycles / 10007 / 101) + 0.5) ^ 2 < 1"
	holds "$(info .samples -i "$1/intel.db") >= $nmis - 1"
	split_is "$(samples_of heavy -i "$1/intel.db")" "$(samples_of light -i "$1/intel.db")" 0.75
}

# The model counts 10,007 cycles in each tick, so a fixed period of ten ticks would give one weight.
intel_driver_varies_its_period() {
	local unsampled
	holds "$(ovprof export --format samples -i "$1/varied.db" | jq -s '[.[].weight] | unique | length') > 3"
	unsampled=$(($(info '.events[0].count' -i "$1/varied.db") - $(json '[.rows[].weight] | add' -i "$1/varied.db")))
	holds "$unsampled >= 0 && $unsampled < 2 * 1.7 * 100070"
}

intel_driver_suits_each_design() {
	local design cycles state
	for design in core2 skylake icelake alderlake alderlake-e; do
		read -r cycles _ state <"$1/$design.txt"
		equal "$design $state" "$design 0 0 1"
		equal "$design $(info '[.events[1:][].count] | unique | @tsv' -i "$1/$design.db")" "$design $((cycles / 10007))"
		holds "$(json .samples -i "$1/$design.db" event:r0011) > 0"
	done
	equal "$(info '.events[0].period' -i "$1/erratum.db")" 128
	contains "$(<"$1/erratum.txt")" "using the period 128"
	contains "$(<"$1/sibling.txt")" Hyper-Threading
}

intel_driver_keeps_perf_out() {
	contains "$(<"$1/taken.txt")" kernel.nmi_watchdog=0
	contains "$(<"$1/kept-out.txt")" busy
	contains "$(<"$1/version-6.txt")" "the counters cannot be reserved"
}

refusals_name_their_cause() {
	contains "$(<"$1/unloaded.txt")" "the ovprof module is not loaded"
	contains "$(<"$1/no-pmu.txt")" "there is no Intel PMU to drive"
	contains "$(<"$1/user.txt")" CAP_PERFMON
	contains "$(<"$1/second.txt")" "another process has /dev/ovprof open"
	contains "$(<"$1/clash.txt")" "r01cb, r04cb clash"
}
