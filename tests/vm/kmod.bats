#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The module in an x86-64 guest, on Debian's 6.1 and 6.12. Any kernel warning fails them all.

load lib

boot() {
	mkdir "$BATS_FILE_TMPDIR/$1"
	cd "$BATS_FILE_TMPDIR/$1" || return
	build_ovprof_module "$1" ovprof.ko
	build_ovprof_module "$1" model.ko model
	compile split split.c -fno-omit-frame-pointer
	compile other chain.c -DHOT=bystander
	compile tasks tasks.c -no-pie
	compile device device.c
	nm tasks | awk '$3 == "called" { print "mem:0x" $1 ":x" }' >breakpoint
	guest_script | guest "$1"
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
		$intel -e cycles:u/period=100003/,r01cb/period=101/ -o intel.db taskset 2 ./split 3000
		cat $model/cycles $model/nmis $model/faults $model/restored >model.txt
		$intel -c 100003 -o intel-hotplug.db -- sh -c "echo 0 >$cpu1; echo 1 >$cpu1; sleep 1; taskset 2 ./other 700"
		fails $intel -e r01cb,r04cb true 2>clash.txt
		echo 100 >$model/intel_max_rate
		$intel -c 1 -o intel-tiny.db sleep 1
		echo 1 >$model/taken
		fails $intel true 2>taken.txt
		rmmod ovprof
	END
}

setup_file() { on_both_kernels boot; }

@test "a breakpoint gives exactly one sample for each call" {
	for kernel in 6.1 6.12; do
		equal "$(json '[.samples, .lost, .rows[0].symbol] | @tsv' -i $kernel/calls.db)" $'1000\t0\tcalled'
		equal "$(info '.runs[0].source' -i $kernel/calls.db)" kmod
	done
}

@test "with an overfull ring, stored plus lost equals produced" {
	for kernel in 6.1 6.12; do
		equal "$(info '[.samples + .lost, .lost > 0] | @tsv' -i $kernel/overfull.db)" $'5000\ttrue'
	done
}

@test "timer samples agree with the perf source, and leave other processes out" {
	for kernel in 6.1 6.12; do
		for source in kmod perf; do
			split_is "$(samples_of heavy -i $kernel/$source.db)" "$(samples_of light -i $kernel/$source.db)" 0.75
			equal "$(samples_of bystander -i $kernel/$source.db)" 0
		done
		holds "($(json .samples -i $kernel/kmod.db process:split) / $(json .samples -i $kernel/perf.db process:split) - 1) ^ 2 < 0.3 ^ 2"
	done
}

@test "kernel and frame-pointer stacks are recorded" {
	for kernel in 6.1 6.12; do
		holds "$(stack_percent ';entry_SYSCALL_64[^;]*;do_syscall_64;.*vfs_read;' -i $kernel/kernel.db 'chacha*') > 95"
		holds "$(stack_percent '^split;.*__libc_start_call_main;(main;)?heavy$' -i $kernel/kmod.db --no-inline heavy) > 95"
		holds "$(stack_percent ';do_syscall_64;.*;do_nanosleep;schedule' -i $kernel/switches.db) > 0"
	done
}

@test "kill -9 disarms it and keeps the recording, and 100 rounds of load, record and unload pass" {
	for kernel in 6.1 6.12; do
		equal "$(info '[.complete, .samples > 0] | @tsv' -i $kernel/killed.db)" $'false\ttrue'
		equal "$(samples_of touch -i $kernel/round.db)" 50
	done
	equal "$(($(<6.1/rounds) + $(<6.12/rounds)))" 100
}

@test "a CPU is sampled again after it was offline" {
	for kernel in 6.1 6.12; do
		for file in hotplug-kmod hotplug-perf late intel-hotplug; do
			holds "$(samples_of bystander -i $kernel/$file.db cpu:1) > 30"
		done
		holds "$(samples_of worker -i $kernel/hotplug-kmod.db cpu:0) > 10"
	done
}

@test "a tiny period is throttled, and said to be" {
	for kernel in 6.1 6.12; do
		holds "$(info .throttled -i $kernel/tiny.db) > 0 && $(info .throttled -i $kernel/intel-tiny.db) > 0"
		holds "$(info '.samples / .runs[0].duration' -i $kernel/intel-tiny.db) < 110"
	done
}

@test "the Intel driver takes real NMIs from the model, and leaves its registers as they were" {
	for kernel in 6.1 6.12; do
		read -r cycles nmis faults restored < <(xargs <$kernel/model.txt)
		equal "$faults $restored" "0 Y"
		equal "$(info '.events[0].count' -i $kernel/intel.db)" "$cycles"
		# The last overflow may come too late to be served.
		holds "($(json .samples -i $kernel/intel.db event:cycles) - int($cycles / 100003) + 0.5) ^ 2 < 1"
		holds "($(json .samples -i $kernel/intel.db event:r01cb) - int($cycles / 10007 / 101) + 0.5) ^ 2 < 1"
		holds "$(info .samples -i $kernel/intel.db) >= $nmis - 1"
		split_is "$(samples_of heavy -i $kernel/intel.db)" "$(samples_of light -i $kernel/intel.db)" 0.75
	done
}

@test "each refusal names its cause" {
	for kernel in 6.1 6.12; do
		contains "$(<$kernel/unloaded.txt)" "the ovprof module is not loaded"
		contains "$(<$kernel/no-pmu.txt)" "there is no Intel PMU to drive"
		contains "$(<$kernel/user.txt)" CAP_PERFMON
		contains "$(<$kernel/second.txt)" "another process has /dev/ovprof open"
		contains "$(<$kernel/clash.txt)" "r01cb, r04cb clash"
		contains "$(<$kernel/taken.txt)" kernel.nmi_watchdog=0
	done
}

@test "what make install leaves builds as its dkms.conf says, with no model in it" {
	make -s -C "$build" install DESTDIR="$PWD/installed" prefix=/usr
	mkdir -p "dkms/ovprof/$(ovprof --version | cut -d' ' -f2)"
	cp -r installed/usr/src/ovprof-* "$(echo dkms/ovprof/*)/build"
	# shellcheck disable=SC2016
	kernel_source_dir=$(lab headers 6.1) dkms_tree=$PWD/dkms bash -ec '. dkms/ovprof/*/build/dkms.conf
		${MAKE[0]} -s CONFIG_DEBUG_INFO_BTF_MODULES=
		nm "dkms/ovprof/$PACKAGE_VERSION/build/${BUILT_MODULE_LOCATION[0]}/${BUILT_MODULE_NAME[0]}.ko"' >symbols
	contains "$(<symbols)" intel_pmu_interrupt
	lacks "$(<symbols)" intel_model
}
