# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2016 # variables come from lib.bash; quoted ones are for others
# The capture program and the module copy the same stacks, on each kernel. The first adds Python's.

# copies_whole_stacks KERNEL
copies_whole_stacks() {
	local source python=/usr/bin/python3.11
	compile shadow shadow.c -fno-asynchronous-unwind-tables -g0
	compile stacks stacks.c
	compile waits waits.c
	build_ovprof_module "$1" ovprof.ko
	[[ $1 != *arm64 ]] || python=$("$tests/vm/lab" sysroot)$python
	mkdir -p home/lib/python3.11/encodings
	cp /usr/lib/python3.11/encodings/{__init__,aliases,utf_8}.py home/lib/python3.11/encodings
	cp "$programs/bare.py" .
	guest "$1" "$python" <<-'END'
		python=$(find / -xdev -type f -name python3.11)
		PYTHONHOME=$PWD/home ovprof record -e wall-clock -F 199 -o python.db "$python" -S bare.py
		ovprof doctor >doctor.txt || true
		ovprof record -e wall-clock -F 199 -o waits.db ./waits rare 3000 >own
		insmod ovprof.ko
		for source in perf kmod; do
			ovprof record --source $source -e cpu-clock -F 997 -g -o $source-shadow.db ./shadow 2000
			ovprof record --source $source -e cpu-clock -F 97 -g -o $source-deep.db ./stacks deep-thread 400
			ovprof record --source $source -e cpu-clock -F 97 -g -o $source-untouched.db ./stacks untouched 300
		done
		echo 0 >/sys/devices/system/cpu/cpu1/online
		ovprof record -e cpu-clock -F 97 -g -o late.db sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online; taskset 2 ./shadow 2000'
		ovprof record -a --threads 2 -e cpu-clock -F 97 -g -o lanes.db sh -c 'taskset 1 ./shadow 1000; cd /sys/devices/system/cpu/cpu1
			echo 0 >online; echo 1 >online; cd - >/dev/null; sleep 1; taskset 2 ./shadow 1000'
	END
	contains "$(<doctor.txt)" "of stack with BPF"
	within 0.02 "$(own main)" "$(time_under ';main;.*pause_briefly;' -i waits.db)" "$(own pause_briefly)"
	holds "$(time_of -i waits.db thread:waits) > 0.99 * $(own main) && $(time_under ';main;' -i waits.db) < 1.01 * $(own main)"
	holds "$(stack_percent ';<module>;work;(.*;)?key' -i python.db state:running 'time:-1s..') > 50"
	holds "$(time_under ';<module>;nap;.*nanosleep' -i python.db) > 0.99e8"
	for source in perf kmod; do
		shadow_holds -i $source-shadow.db
		equal "$(stack_percent "^stacks;[^[]*;deep_worker$(printf ';recurse%.0s' {1..400});hot$" -i $source-deep.db hot)" 100
		equal "$(stack_percent '^stacks;_start;.*;main;untouched;hot$' -i $source-untouched.db hot)" 100
	done
	# A CPU that was offline at the start has whole stacks after about half a second.
	holds "$(json .samples -i late.db cpu:1 process:shadow) > 90 && $(stack_percent ';run;' -i late.db cpu:1 process:shadow) > 60"
	for cpu in 0 1; do
		holds "$(json .samples -i lanes.db cpu:$cpu process:shadow) > 40 && $(stack_percent ';run;' -i lanes.db cpu:$cpu process:shadow) > 60"
	done
}
