#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# --source probe on firmware that has no driver: on ovprof-sim, on QEMU's Cortex-M, and against a mock
# for DWT_PCSR and for the habits of real GDB servers.

load ../lib

# These take the output, and then compiler flags. Unicorn leaks memory if data shares a page with code.
for_powerpc() {
	powerpc-linux-gnu-gcc -O2 -g -ffreestanding -nostdlib -static -fno-pic -no-pie -msoft-float -msdata=none \
		-fno-ipa-cp -Wl,--build-id=none,-e,reset,-N,-Ttext=0x1000,-Tbss=0x80000,--no-warn-rwx-segments \
		"$programs/frames.c" -o "$@"
}
for_cortex_m() {
	clang --target=thumbv7m-none-eabi -O2 -g -ffreestanding -nostdlib -fuse-ld=lld \
		-T "$tests/../examples/cortex-m/firmware.ld" "$programs/frames.c" -o "$@"
}

# After each of these three, $target has the options that reach fw.elf.
reach() { target=(--source probe --firmware fw.elf --target "gdb:127.0.0.1:$1"); }

simulate() {
	rm -f sim.err
	background sh -c 'exec ovprof-sim --gdb 0 fw.elf >model.json 2>sim.err'
	wait_until grep -q 'running at' sim.err
	reach "$(sed -n 's/.*://p' sim.err)"
}

emulate() {
	background qemu-system-arm -M mps2-an385 -accel tcg -nic none -display none -serial none \
		-monitor unix:monitor,server,nowait -kernel fw.elf -gdb tcp:127.0.0.1:0 "$@" 2>/dev/null
	wait_until sh -c "ss -Hltnp | grep pid=$pid,"
	reach "$(ss -Hltnp | awk "/pid=$pid,/"' { sub(/.*:/, "", $4); print $4 }')"
}

mock() {
	[[ -e fw.elf ]] || for_cortex_m fw.elf
	llvm-objcopy -O binary -j .text fw.elf code
	rm -f mock.out
	background sh -c 'exec "$@" >mock.out' - "$tests/sim/mock_gdb_server.pl" code \
		"${pcs:-$(address_of decode),$(address_of filter),$(address_of encode)}" "$@"
	wait_until test -s mock.out
	reach "$(head -n 1 mock.out)"
}

address_of() { llvm-nm fw.elf | awk -v name="$1" '$3 == name { print $1 }'; }
mock_result() { wait_until grep -q ' ' mock.out && tail -n 1 mock.out; }
# Runs any commands in QEMU's monitor, and prints the state of the core.
qemu_state() {
	perl -MIO::Socket::UNIX -e 'alarm 60; my $monitor = IO::Socket::UNIX->new("monitor");
		print $monitor "$_\n" for @ARGV, "info status";
		/VM status: (\w+)/ and print $1 and exit while <$monitor>' "$@"
}

# sample COUNT OPTION...: records at least that many, since the speed of the link varies.
sample() {
	rm -f ovprof.db
	ovprof record "${target[@]}" "${@:2}" 2>said -- timeout 240 sh -c \
		'until ovprof info --format json | jq -e ".samples >= $0" >/dev/null; do sleep 1; done' "$1"
}

# With 16,000 samples of varied weights, two points are about four standard errors.
frame_loop_reads_true() {
	local error
	error=$(json '{decode: 50, filter: 30, encode: 20} as $true |
		[.rows[] | .percent - ($true[.symbol] // 0) | fabs] | max')
	echo "# $1: off by $error points" >&3
	holds "$error < 2"
}

callers_split_3_to_1() {
	sample 1500 -g -F 5000
	split_is "$(samples_with ';reset;frame;left;filter$')" "$(samples_with ';reset;frame;right;filter$')" 0.75
	equal "$(info .cut_stacks)" 0
}

stacks() { ovprof export --format samples | jq -r '[if .cut then "[cut]" else empty end, (.stack | reverse[].symbol)] | ";" + join(";")'; }
samples_with() { stacks | grep -cE "$1"; }

# Every call that a stack shows is one that frames.c makes. Only a tail call lets shapes call last.
no_caller_is_false() {
	local calls=(reset:frame frame:shapes shapes:with_{large_frame,tail_call,early_return,arguments} {shapes,with_tail_call}:last
		{with_large_frame,on_tick}:with_locals with_{locals,tail_call,early_return,arguments}:leaf)
	stacks | awk -F';' '{ for (i = 3; i <= NF; i++) if ($i != "on_tick" && $(i - 1) !~ /^\[/) print $(i - 1) ":" $i }' | sort -u >seen
	is_empty "$(printf '%s\n' "${calls[@]}" | grep -vxFf - seen)"
	holds "$(wc -l <seen) >= 11 && $(samples_with '^;reset') > 0.9 * $(info .samples)"
	equal "$(samples_with '^;(reset|\[)')" "$(info .samples)"
}

@test "a frame loop reads true on the simulator" {
	local period
	for_powerpc fw.elf
	simulate
	for period in ${OVPROF_PROBE_PERIODS:-100000}; do
		sample 16000 -c "$period"
		frame_loop_reads_true "$period ns"
	done
}

@test "a frame loop reads true on QEMU's Cortex-M, which then runs on" {
	local period
	# QEMU takes long over a call and a return, so its loops must be longer.
	for_cortex_m fw.elf -DUNIT=2500
	emulate
	for period in ${OVPROF_PROBE_PERIODS:-100000}; do
		sample 16000 -c "$period"
		frame_loop_reads_true "$period ns"
	done
	equal "$(qemu_state)" running
}

@test "a loop that is tied to the host's clock reads true, and --fixed-period is fixed" {
	local period
	for period in ${OVPROF_PROBE_PERIODS:-1013000}; do
		mock server=openocd pcsr=1
		sample 16000 -c "$period"
		frame_loop_reads_true "$period ns"
	done
	mock server=openocd pcsr=1
	sample 1000 -c 1000000 --fixed-period
	holds "$(ovprof export --format samples | jq -s '[.[].weight | select(. > 950000 and . < 1050000)] | length') > 0.2 * $(info .samples)"
}

@test "the weights and the halts add up to the time, and the halts are stated" {
	for_powerpc fw.elf
	simulate
	sample 1000 -F 1000
	local halted
	halted=$(sed -n 's/.* for up to \(.*\)% of the time.*/\1/p' said)
	contains "$(tr -d , <said)" "the core was halted $(info .samples) times"
	holds "abs($(json '[.rows[].weight] | add') / (1 - $halted / 100) / $(ovprof export --format samples | jq -s '1e9 * (.[-1].time - .[0].time)') - 1) < 0.2"
	holds "$(ovprof export --format samples | jq -s '[.[].weight] | unique | length') > 400"
}

@test "one function's callers split 3:1, by .eh_frame and by .debug_frame" {
	for_powerpc fw.elf -fasynchronous-unwind-tables -g0
	simulate
	callers_split_3_to_1
	kill "$pid"
	for_cortex_m fw.elf -DUNIT=2500
	emulate
	callers_split_3_to_1
}

@test "no caller is false at any instruction, in epilogues and under an exception" {
	local flags
	for_powerpc fw.elf -DSHAPES -fno-asynchronous-unwind-tables
	simulate
	sample 2000 -g -F 10000
	no_caller_is_false
	for flags in -fomit-frame-pointer -mcpu=cortex-m0; do
		kill "$pid"
		for_cortex_m fw.elf -DSHAPES "$flags"
		emulate -singlestep -icount 0
		sample 2000 -g -F 10000
		no_caller_is_false
		holds "$(samples_with ';reset;frame;.*;on_tick;with_locals') > 0"
	done
}

@test "a stack that is larger than --stack-size is truncated" {
	for_powerpc fw.elf -DSHAPES
	simulate
	sample 500 -F 5000 --stack-size 256
	equal "$(truncation_reason)" stack-size
}

@test "other firmware, and options that cannot work, are refused" {
	for_cortex_m fw.elf
	emulate
	for_cortex_m fw.elf -Os
	refuses 1 "the target does not run fw.elf" ovprof record "${target[@]}"
	equal "$(qemu_state)" running
	refuses 2 "samples only cpu-clock" ovprof record "${target[@]}" -e cycles
	refuses 2 "takes one --target" ovprof record "${target[@]}" --target dump:fw.elf
	refuses 2 "needs --firmware" ovprof record --source probe
	refuses 2 "needs --target gdb:" ovprof record "${target[@]:0:4}" --target dump:fw.elf
	for_cortex_m fw.elf --target=armv7a-none-eabi
	refuses 1 "is not for a core that" ovprof record "${target[@]}"
	[[ ! -e ovprof.db ]]
}

@test "DWT_PCSR is read with no halt where the core and the server allow it" {
	local server
	for server in openocd pyocd; do
		mock server=$server pcsr=1
		sample 300 -F 2000
		equal "$(mock_result)" "0 running"
		split_is "$(samples_of decode)" "$(($(samples_of filter) + $(samples_of encode)))" 0.5
		contains "$(<said)" "halts nothing"
	done
	for server in server=openocd server=pyocd "server=trap pcsr=1"; do
		# shellcheck disable=SC2086
		mock $server
		sample 20
		holds "$(mock_result | sed 's/ running$//') >= $(info .samples)"
	done
}

@test "a stop that ovprof did not cause ends the recording, and is not resumed" {
	local habits
	echo 'void trap(void) { __asm__("bkpt 1"); }' >trap.c
	for_cortex_m fw.elf trap.c -fomit-frame-pointer
	while read -r habits; do
		# shellcheck disable=SC2086
		mock stop=30 at="$(address_of frame)" $habits
		refuses 1 "the core has stopped at a breakpoint or a fault" ovprof record "${target[@]}" -F 500 --duration 200s
		contains "$(mock_result)" stopped
		holds "$(info .samples) >= 29"
	done <<-END
		server=openocd
		server=openocd pcsr=1
		server=openocd late=1 at=$(address_of trap)
		server=pyocd pcsr=1
		server=pyocd late=1
	END
	mock server=openocd stopped=1
	refuses 1 "has not resumed it" ovprof record "${target[@]}" --duration 200s
	equal "$(mock_result)" "0 stopped"
}

@test "nor does the driver's source resume a stop, on QEMU" {
	"$tests/../examples/cortex-m/build" fw.elf
	emulate -icount 4
	wait_until ovprof doctor "${target[@]:2}"
	background sh -c 'exec ovprof record "$@" 2>said' - "${target[@]:2}" --duration 200s
	wait_until test -e ovprof.db
	# A stop that comes during one of ovprof's own halts does nothing.
	stop_is_noticed() { qemu_state stop && grep -q "has not resumed it" said; }
	wait_until stop_is_noticed
	ends_with 1 "$pid"
	equal "$(qemu_state)" paused
}

@test "OpenOCD's zeros for a failed read are not taken for code or for a stack" {
	mock server=openocd unreadable=1
	refuses 1 "does not reach all its code" ovprof record "${target[@]}"
	equal "$(mock_result)" "0 running"
	# Here the return address is on the stack, and a 0 would make the stack look whole.
	local pcs
	pcs=$(printf '%x,' $((0x$(address_of left) + 2)){,,})
	mock server=openocd
	sample 20 -g
	equal "$(top_symbol) $(cut_percent)" "left 100"
}

@test "the core is resumed if ovprof is killed during a halt, or the server stalls" {
	mock server=openocd hang=5
	background ovprof record -q "${target[@]}"
	wait_until grep -q hanging mock.out
	kill -9 "$pid"
	ends_with 137 "$pid"
	equal "$(mock_result)" "5 running"
	mock server=openocd hang=5
	refuses 1 "does not answer" ovprof record "${target[@]}"
	equal "$(mock_result)" "5 running"
}
