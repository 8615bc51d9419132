#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# The unchanged driver in real firmware, on ovprof-sim, against the model's own exact counts.

load ../lib
load ../browser

examples=$tests/../examples

setup_file() {
	"$examples/msc8251/build" "$BATS_FILE_TMPDIR/fw.elf" -Werror
}

# simulate [OPTION...]: $gdb and $mem are then the options that reach it.
simulate() {
	firmware=${firmware:-$BATS_FILE_TMPDIR/fw.elf}
	rm -f ram sim.err
	background sh -c 'exec ovprof-sim "$@" >model.json 2>sim.err' - --gdb 0 --memory ram "$@" "${running:-$firmware}"
	sim=$pid
	wait_until grep -q 'running at' sim.err
	gdb=(--firmware "$firmware" --target "$(sed -n 's/.* at //p' sim.err)")
	mem=(--firmware "$firmware" --target mem:ram)
}

# Ends the simulator, if it still runs, and prints from the model's counts.
model() {
	! kill "$sim" 2>/dev/null || wait_until jq -ne "input.cycles" model.json
	checked jq -r "$1" model.json
}

counts() { ovprof count --format json "$@" >counts.json; }
counted() { jq -r ".rows[] | select(.event == \"$1\").${2:-value}" counts.json; }
has_samples() { (($(info .samples) > 0)); }
# A command for record, which ends when the jq condition holds of info: the simulator's speed varies.
once=(timeout 120 sh -c 'until ovprof info --format json | jq -e "$0" >/dev/null; do sleep 0.2; done')
control() { echo $((0x$(nm "$firmware" | awk '$3 == "ovprof_control" { print $1 }') + $1)); }
scribble() { perl -e 'print "\x5a" x $ARGV[0]' "$2" | dd of=ram bs=64K oflag=seek_bytes seek="$(control "$1")" conv=notrunc status=none; }

@test "samples equal events over period exactly, on both links" {
	local link
	for link in gdb mem; do
		simulate
		declare -n options=$link
		ovprof record "${options[@]}" -e 'C5:8/period=101/,dma-reads:211,pmc0/period=50021/' -- "${once[@]}" '[.events[].samples] | min > 20'
		equal "$(info .lost) $(model .bad_writes)" "0 0"
		equal "$(info '[.events[].count] | @sh')" "$(model '[.events["C5:8", "C1:0"], .armed_cycles] | @sh')"
		equal "$(info '[.events[].samples] | @sh')" \
			"$(model '[.events["C5:8"] / 101, .events["C1:0"] / 211, .armed_cycles / 50021 | floor] | @sh')"
		equal "$(top_symbol event:C5:8) $(top_symbol event:dma-reads)" "send_block fetch_block"
	done
}

@test "a known split reads within one point, with lines, in the domain firmware" {
	simulate
	ovprof record --source MSC8251 "${mem[@]}" -c 3001 -- "${once[@]}" '.samples > 40000'
	holds "($(samples_of filter) / ($(samples_of filter) + $(samples_of mix)) - 0.75) ^ 2 < 0.01 ^ 2"
	equal "$(json '.rows[] | "\(.domain) \(.mode)"' --by domain,mode)" "firmware firmware"
	contains "$(ovprof report -g 2>&1 >/dev/null)" "has no stacks, and its source cannot record any"
	equal "$(json '.rows[0].line | sub(".*/"; "")' --by line filter)" "main.c:$(grep -n "the filter's loop" "$examples/msc8251/main.c" | cut -d: -f1)"
	equal "$(samples_on ': +[a-z]' --context all filter)" "$(samples_of filter)"
}

@test "overflows in the same cycle are all recorded" {
	simulate
	# A read and the first cycle of its service fall together, so one interrupt has both.
	ovprof record "${mem[@]}" -e 'C1:0/period=1/,C5:3/period=1/' -c 1 -- "${once[@]}" '.events[0].samples > 10'
	holds "$(info '.samples + .lost') == $(model '.events["C1:0"] + .events["C5:3"]')"
	simulate
	ovprof record "${mem[@]}" -e 'C1:0/period=500/,C5:3/period=19961/,C3:13/threshold=1,period=20011/' --duration 1s
	equal "$(info '[.lost, .events[:3][].samples] | @sh')" \
		"$(model '.events | [0, .["C1:0"] / 500, .["C5:3"] / 19961, .["C3:13/threshold=1/"] / 20011 | floor] | @sh')"
}

@test "a full ring counts its drops" {
	"$examples/msc8251/build" small.elf -UOVPROF_RING_SIZE -DOVPROF_RING_SIZE=4096
	firmware=small.elf simulate
	ovprof record "${mem[@]}" -e C5:8/period=1/,C1:0/count/ -- sh -c 'kill -STOP $PPID; sleep 2; kill -CONT $PPID'
	holds "$(info .lost) > 0"
	equal "$(info '.samples + .lost')" "$(model '.events["C5:8"]')"
	# No function is charged with what was counted meanwhile.
	equal "$(ovprof export --format samples | jq -s '[.[].readings["C1:0"]] | max | . != null and . <= 64')" true
}

@test "nothing counts while frozen" {
	simulate
	ovprof record "${mem[@]}" -e 'pmc0/period=2003/,C5:3/count/' --duration 500ms
	holds "$(model .raised_while_frozen) > 1000 && $(model .frozen_cycles) > $(model .armed_cycles) / 20"
	equal "$(info '[.events[].count] | @sh')" "$(model '[.armed_cycles, .events["C5:3"]] | @sh')"
}

@test "a chain is right past 2^32, where one counter is not" {
	simulate --burst 1000000007
	counts "${gdb[@]}" -e C1:0/chain/ --duration 300ms
	equal "$(counted C1:0)" "$(model '.events["C1:0"]')"
	holds "$(counted C1:0) > 100 * 2 ^ 32"
	simulate --burst 1000000007
	counts "${gdb[@]}" -e C1:0 --duration 300ms
	holds "$(counted C1:0) < $(model '.events["C1:0"]') / 2"
}

@test "count gives rates, shares of time and the DMA service time, and saves them" {
	simulate
	counts "${mem[@]}" -e C1:0,C5:3,C3:13/threshold=6/,C7:2 --metric 'retry=C7:2/C1:0' -o base.db --duration 1s
	equal "$(counted C3:13/threshold=6/) $(counted C7:2)" "$(model '.events | "\(.["C3:13/threshold=6/"]) \(.["C7:2"])"')"
	holds "($(counted C3:13/threshold=6/ time_percent) - $(model '100 * .events["C3:13/threshold=6/"] / .armed_cycles')) ^ 2 < 1e-6"
	holds "($(counted C1:0 per_million_cycles) - $(model '1e6 * .events["C1:0"] / .armed_cycles')) ^ 2 < 1e-4"
	holds "($(counted 'DMA service cycles') - 40) ^ 2 < 1 && $(counted retry) > 0"
	equal "$(info '.events[0].count' -i base.db)" "$(counted C1:0)"
	equal "$(info '.runs[0] | "\(.arch) \(.kernel)"' -i base.db)" "PowerPC null"
}

@test "several thresholds of one event take turns" {
	local level
	simulate
	counts "${gdb[@]}" -e C3:13/threshold=2/,C3:13/threshold=5/,C3:13/threshold=8/ -e C1:0 --duration 2s
	for level in 2 5 8; do
		equal "$(counted C3:13/threshold=$level/ raw)" "$(model ".events[\"C3:13/threshold=$level/\"]")"
		holds "$(counted C3:13/threshold=$level/ counted_percent) < 70"
		# The level is a random walk from 0 to 8.
		holds "($(counted C3:13/threshold=$level/ time_percent) - 100 * (9 - $level) / 9) ^ 2 < 12 ^ 2"
	done
	equal "$(counted C1:0 raw)" "$(model '.events["C1:0"]')"
	# Nothing counts between two turns.
	holds "$(counted C1:0 counted_percent) < 100 && $(counted C1:0) > $(counted C1:0 raw)"
}

@test "--region keeps to the code that the firmware marks" {
	simulate
	ovprof record "${mem[@]}" --region -e pmc0/period=5003/,C1:0/count/ --duration 1s
	holds "$(percent_of filter event:platform-cycles) > 95"
	equal "$(samples_of mix) $(info '.events[1].count')" "0 0"
	equal "$(info '.events[0].count')" "$(model .armed_cycles)"
	# With no samples, the regions come too fast for the heartbeat.
	simulate
	counts "${mem[@]}" --region -e C1:0 --duration 300ms
	equal "$(counted platform-cycles) $(counted C1:0)" "$(model .armed_cycles) 0"
}

@test "readings give each counter by function and over time" {
	simulate
	ovprof record "${mem[@]}" -e pmc0/period=1009/,dma-reads/count/,C5:8/count/ --duration 1s 2>said
	contains "$(<said)" "not what caused it"
	equal "$(top_symbol event:dma-reads) $(top_symbol event:C5:8)" "fetch_block send_block"
	holds "$(json '[.rows[].weight] | add' event:dma-reads) > 0.97 * $(model '.events["C1:0"]') * $(info '.samples / (.samples + .lost)')"
	equal "$(json '[.rows[].time_ms][:4] | @sh' -I 200 event:dma-reads)" "0 200 400 600"
	equal "$(json '[.rows[].weight] | add' --by time event:dma-reads)" "$(json '[.rows[].weight] | add' event:dma-reads)"
	ovprof export -o page.html
	start_browser "$PWD"
	open_page page.html
	equal "$(text_of '#legend')" firmware
	contains "$(js "page.timeline.rows().map((row) => row.name).join()")" dma-reads,C5:8
	equal "$(js 'page.sums.counters[1].reduce((a, b) => a + b)')" "$(json '[.rows[].weight] | add' event:dma-reads)"
}

@test "the daemon samples firmware, and a pause frees the monitor" {
	simulate
	export OVPROF_SESSION_DIR=session
	ovprof start "${mem[@]}" 3>&-
	started+=("$(ovprof status | sed -n 's/^pid: *//p')")
	ovprof dump
	ovprof stop
	ovprof record "${mem[@]}" --duration 100ms
	ovprof start
	ovprof dump
	ovprof shutdown
	equal "$(info '[.complete, (.runs | length)] | @sh' -i @daemon) $(top_symbol -i @daemon)" "true 2 filter"
}

@test "a dump holds what the firmware armed by itself" {
	"$examples/msc8251/build" alone.elf -DSTANDALONE
	ovprof-sim --memory ram --cycles 8000000 alone.elf >model.json
	ovprof record --firmware alone.elf --target dump:ram
	holds "$(info .samples) == int($(info '.events[0].count') / 10007) && $(info .samples) > 700"
	equal "$(top_symbol event:platform-cycles)" filter
	holds "($(info '.runs[0].duration') - 0.15) ^ 2 < 0.1 ^ 2"
	counts --firmware alone.elf --target dump:ram
	holds "$(counted dma-reads) > 0.99 * $(jq '.events["C1:0"]' model.json) && $(counted dma-reads) <= $(jq '.events["C1:0"]' model.json)"
	# With the data alone, the build id vouches for the code.
	tail -c +$((0x80000 + 1)) ram >data
	ovprof record --firmware alone.elf --target 'DUMP: data @ 0x80000' -o data.db
	equal "$(info .samples -i data.db)" "$(info .samples)"
	refuses 1 "FILE@BASE" ovprof record --firmware alone.elf --target dump:data
	refuses 2 "Leave out -e" ovprof record --firmware alone.elf --target dump:ram -e C1:0
}

@test "a dump says so if the driver refused what the firmware armed" {
	cp -r "$examples" "$examples/../kmod" "$examples/../sim" .
	sed -i 's/.select = 64/&, .threshold = 99/' examples/msc8251/main.c
	examples/msc8251/build alone.elf -DSTANDALONE
	ovprof-sim --memory ram --cycles 3000000 alone.elf >/dev/null
	refuses 1 "had refused the events" ovprof record --firmware alone.elf --target dump:ram
	refuses 1 "had refused the events" ovprof count --firmware alone.elf --target dump:ram
}

@test "readings are kept where one interrupt stands for several periods" {
	cp -r "$examples" "$examples/../kmod" "$examples/../sim" .
	sed -i 's/{ .period = 10007 }, { .counter = 1, .select = 64 }/{}, { .counter = 1, .select = 64, .period = 4 }/' examples/msc8251/main.c
	examples/msc8251/build alone.elf -DSTANDALONE
	ovprof-sim --memory ram --burst 8 --cycles 3000000 alone.elf >/dev/null
	ovprof record -q --firmware alone.elf --target dump:ram
	equal "$(info .lost)" 0
	holds "$(json '[.rows[].weight] | add' event:platform-cycles) > 0.9 * $(info '.events[] | select(.name == "platform-cycles").count')"
}

@test "a damaged dump is refused or read in part, never a crash" {
	local seed firmware=alone.elf
	"$examples/msc8251/build" alone.elf -DSTANDALONE
	ovprof-sim --memory ram --cycles 3000000 alone.elf >/dev/null
	# Nine slots, none of them the clock's.
	cp ram bad
	perl -e 'print pack "N*", 9, (0) x 8, (1, 64, 0, 0, 0, 0) x 9' | dd of=bad bs=1 seek="$(control 196)" conv=notrunc status=none
	refuses 1 "is corrupt" ovprof count --firmware alone.elf --target dump:bad
	for seed in $(seq 40); do
		cp ram bad
		damage bad "$seed" 12 "$(control 0)" $((seed % 2 ? 832 : 4000))
		survives ovprof record --firmware alone.elf --target dump:bad
		survives ovprof count --firmware alone.elf --target dump:bad
		survives ovprof report --by time,symbol
	done
}

@test "StarCore's ELF: machine 58, leading underscores, DWARF 2, local labels, code at address 0" {
	"$examples/msc8251/build" plain.elf -gdwarf-2 -gstrict-dwarf -Wl,--build-id=sha1 -fno-reorder-functions
	local filter
	filter=0x$(nm plain.elf | awk '$3 == "filter" { print $1 }')
	equal "$(nm plain.elf | awk '$3 == "fetch_block" { print $1 }')" 00000000
	powerpc-linux-gnu-objcopy --prefix-symbols=_ --add-symbol "DW7=.text:$filter,local" --add-symbol "L10=.text:$((filter + 8)),local" plain.elf star.eld
	printf '\0\072' | dd of=star.eld bs=1 seek=18 conv=notrunc status=none
	running=plain.elf firmware=star.eld simulate
	ovprof record "${mem[@]}" --duration 1s
	equal "$(json '[.rows[:4][].symbol] | sort | join(" ")')" "fetch_block filter mix send_block"
	contains "$(json '.rows[0].line' --by line fetch_block)" main.c:
	contains "$(ovprof info)" StarCore
	run -0 ovprof annotate filter
	contains "$output" "the filter's loop"
	contains "$output" StarCore
	equal "$(samples_on '[0-9a-f]:$' --context all filter)" "$(samples_of filter)"
	mkdir elsewhere && mv star.eld elsewhere/moved.eld
	contains "$(json '.rows[0].line' --by line filter --firmware elsewhere/moved.eld)" main.c:
	refuses 1 "is not the firmware" ovprof report --firmware "$BATS_FILE_TMPDIR/fw.elf"
}

@test "PMC0's words may be in either order" {
	simulate --fault swapped
	counts "${mem[@]}" -e C1:0 --duration 200ms
	equal "$(counted platform-cycles)" "$(model .armed_cycles)"
}

# interrupted TEXT ACTION OPTION...: after ACTION the recording ends, says TEXT, and keeps its samples.
interrupted() {
	# After a reset, the firmware takes a moment to start again.
	wait_until ovprof count "${@:3}" --duration 1ms
	rm -f ovprof.db
	background sh -c 'exec ovprof record "$@" 2>said' - "${@:3}" --duration 60s
	wait_until has_samples
	eval "$2"
	ends_with 1 "$pid"
	equal "$(info .complete) $(top_symbol)" "false filter"
	contains "$(<said)" "$1"
	contains "$(info '.notes[]')" "$1"
}

@test "a dropped link and a target that stops get a clear message, and the samples stay" {
	simulate
	interrupted "the link to the target is lost" "kill -9 $sim" "${gdb[@]}"
	refuses 1 "cannot connect" ovprof record "${gdb[@]}"
	simulate
	interrupted "has not run for" "kill -9 $sim" "${mem[@]}"
}

@test "a reset and a corrupt ring get a clear message, and the samples stay" {
	simulate
	interrupted "the target was reset" "kill -USR1 $sim" "${gdb[@]}"
	interrupted "the target was reset" "kill -USR1 $sim" "${mem[@]}"
	interrupted "ring is corrupt" "scribble 704 4" "${mem[@]}"
	simulate
	# Records that are waiting, rather than the ring's size.
	interrupted "ring is corrupt" "kill -STOP \$pid; sleep 0.5; kill -STOP $sim; scribble 832 262144; kill -CONT $sim \$pid" "${mem[@]}"
}

@test "a host that was killed does not block the next" {
	simulate
	run -137 timeout -s KILL 0.5 ovprof record "${gdb[@]}" -e C5:8/period=3/
	ovprof record "${gdb[@]}" --duration 300ms 2>said
	equal "$(info .lost) $(top_symbol)" "0 filter"
	contains "$(<said)" "the core was halted"
}

@test "the wrong ELF is refused" {
	"$examples/msc8251/build" other.elf -O1
	"$examples/msc8251/build" release.elf -DOVPROF_DISABLE
	simulate
	refuses 1 "the target does not run other.elf" ovprof record "${gdb[@]:2}" --firmware other.elf
	refuses 1 "the target does not run other.elf" ovprof count "${mem[@]:2}" --firmware other.elf
	refuses 1 "has no symbol ovprof_control" ovprof record "${mem[@]:2}" --firmware release.elf
	refuses 2 "--target takes gdb:" ovprof record "${mem[@]:0:2}" --target jtag
	refuses 2 "needs --firmware" ovprof record --source msc8251
	[[ ! -e ovprof.db ]]
	equal "$(nm release.elf | grep -c ' ovprof_[^b]')" 0
}

@test "doctor tells the usual faults apart" {
	local fault code text
	simulate
	run -0 ovprof doctor "${gdb[@]}"
	lacks "$output" never
	while read -r fault code text; do
		kill -9 "$sim"
		simulate --fault "$fault"
		run "-$code" env COLUMNS=500 ovprof doctor "${gdb[@]}" -e C5:8
		contains "$output" "$text"
	done <<-END
		frozen 1 the counters are frozen
		masked 1 PMGC.PMIE is clear
		unrouted 1 the handler has never run
		uncleared 1 the condition is never cleared
		zeroing 1 did not keep the value
		quiet 0 C5:8 is never raised
	END
}

@test "the driver is a few kilobytes, and its handler a few hundred instructions" {
	local text
	powerpc-linux-gnu-gcc -std=c99 -pedantic -Werror -Os -ffreestanding -fno-pic -msoft-float -nostdlib -r -o driver.o \
		"$tests"/../kmod/{msc8251/monitor.c,firmware/agent.c}
	read -r text _ < <(size driver.o | tail -n 1)
	is_empty "$(nm -u driver.o | awk '$2 !~ /^(ovprof_board_|_(save|rest)gpr)/')"
	simulate
	ovprof record "${mem[@]}" -c 5003 --duration 2s
	echo "# $text bytes of code; $(model '.handler_instructions / .interrupts | round') instructions an interrupt" >&3
	holds "$text < 5000 && $(model '.handler_instructions / .interrupts') < 600"
}

@test "the Cortex-M port, on QEMU's board and through its GDB stub" {
	local port
	"$examples/cortex-m/build" m3.elf -Werror
	background qemu-system-arm -M mps2-an385 -accel tcg -icount 4 -nic none -display none -serial none -monitor none \
		-kernel m3.elf -gdb tcp:127.0.0.1:0 2>/dev/null
	wait_until sh -c "ss -Hltnp | grep pid=$pid,"
	port=$(ss -Hltnp | awk "/pid=$pid,/"' { sub(/.*:/, "", $4); print $4 }')
	wait_until ovprof doctor --firmware m3.elf --target "gdb:127.0.0.1:$port"
	ovprof record --firmware m3.elf --target "gdb:127.0.0.1:$port" -c 50021 --duration 3s
	split_is "$(samples_of heavy)" "$(samples_of light)" 0.75
	equal "$(info '.samples + .lost')" "$(info '.events[0].count / 50021')"
	refuses 2 "is not an MSC8251" ovprof record --source msc8251 --firmware m3.elf --target "gdb:127.0.0.1:$port"
	refuses 2 "only its clock" ovprof record --firmware m3.elf --target "gdb:127.0.0.1:$port" -e C5:8
}

@test "quickstart --msc8251 prints a report" {
	OVPROF_QUICKSTART_BUILD=$build run -0 "$tests/../scripts/quickstart" --msc8251 --duration 1s
	contains "$output" filter
}
