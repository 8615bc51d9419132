#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# The unchanged driver in real firmware, on ovprof-sim, against the model's own exact counts.

load ../lib
load ../browser

examples=$tests/../examples

setup_file() {
	"$examples/msc8251/build" "$BATS_FILE_TMPDIR/fw.elf" -Werror
	(cd "$BATS_FILE_TMPDIR" && powerpc -DOVPROF_RING_SIZE=262144 -c "$tests"/../kmod/{msc8251/monitor.c,firmware/agent.c})
}

powerpc() {
	powerpc-linux-gnu-gcc -std=c99 -O2 -g -Wall -Wextra -Werror -ffreestanding -nostdlib -static -fno-pic -no-pie -msoft-float \
		-msdata=none -fno-asynchronous-unwind-tables -fno-unwind-tables "$@"
}

# program NAME [FLAG...]: builds tests/programs/firmware.c to call run_NAME, as $firmware.
program() {
	firmware=$1.elf
	powerpc -DRUN="run_$1" "${@:2}" -fno-toplevel-reorder -Wl,--build-id,--no-warn-rwx-segments -T "$examples/msc8251/firmware.ld" \
		"$tests/programs/firmware.c" "$BATS_FILE_TMPDIR"/{monitor,agent}.o -o "$firmware"
}

# dump CYCLES: runs $firmware with no host. $dump is then the options that read its memory.
dump() {
	rm -f ram
	ovprof-sim --memory ram --cycles "$1" "$firmware" >model.json 2>/dev/null
	dump=(--firmware "$firmware" --target dump:ram)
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
	! kill "${sim:-none}" 2>/dev/null || wait_until jq -ne "input.cycles" model.json
	checked jq -r "$1" model.json
}

counts() { ovprof count --format json "$@" >counts.json; }
counted() { jq -r ".rows[] | select(.event == \"$1\").${2:-value}" counts.json; }
near() { holds "abs($1 - ($2)) <= $3"; }
weights() { ovprof export --format samples "${@:2}" | checked jq -sr "map(.weight) | $1"; }
has_samples() { (($(info .samples) > 0)); }
# A command for record, which ends when the jq condition holds of info: the simulator's speed varies.
once=(timeout 120 sh -c 'until ovprof info --format json | jq -e "$0" >/dev/null; do sleep 0.2; done')
control() { echo $((0x$(nm "$firmware" | awk '$3 == "ovprof_control" { print $1 }') + $1)); }
scribble() { perl -e 'print "\x5a" x $ARGV[0]' "$2" | dd of=ram bs=64K oflag=seek_bytes seek="$(control "$1")" conv=notrunc status=none; }

@test "with a fixed period, samples equal events over period exactly, on both links" {
	local link
	for link in gdb mem; do
		simulate
		declare -n options=$link
		ovprof record "${options[@]}" --fixed-period -e 'C5:8/period=101/,dma-reads:211,pmc0/period=50021/' -- "${once[@]}" '[.events[].samples] | min > 20'
		equal "$(info .lost) $(model .bad_writes)" "0 0"
		equal "$(info '[.events[].count] | @sh')" "$(model '[.events["C5:8", "C1:0"], .armed_cycles] | @sh')"
		equal "$(info '[.events[:2][].samples] | @sh')" "$(model '[.events["C5:8"] / 101, .events["C1:0"] / 211 | floor] | @sh')"
		equal "$(weights 'unique | @sh')" "101 211 50021"
		equal "$(top_symbol event:C5:8) $(top_symbol event:dma-reads)" "send_block fetch_block"
	done
}

@test "periods vary around the one asked for, and the weights add up to the count" {
	simulate
	ovprof record "${mem[@]}" -e C1:0/period=100/ -- "${once[@]}" '.samples > 1000'
	equal "$(info .lost) $(weights '[min, max] | @sh')" "0 50 150"
	near "$(weights 'add / length')" 100 5
	near "$(weights add)" "$(model '.events["C1:0"]') - 75" 75
}

@test "no period locks on to a frame loop, where a fixed period does" {
	local period before
	# The handler's return counts toward the period, so find the period that spans one frame exactly.
	program frames -DPERIOD=1000 -DFLAGS=OVPROF_FIXED_PERIOD
	dump 4000000
	before=$(model .)
	dump 5000000
	period=$(model "($before) as \$b | 2000 - (.cycles - .handler_instructions - \$b.cycles + \$b.handler_instructions) / (.interrupts - \$b.interrupts) | round")
	program frames -DPERIOD="$period" -DFLAGS=OVPROF_FIXED_PERIOD
	dump 4000000
	ovprof record "${dump[@]}"
	holds "$(json '.rows[0].percent') > 90"
	for period in "$period" $((period + 1000)) 1000 1009 1500 2000 3000; do
		program frames -DPERIOD="$period"
		dump $((10000 * (period + 500)))
		ovprof record "${dump[@]}"
		near "$(percent_of fifty)" 49.9 2
		near "$(percent_of thirty)" 29.9 2
		near "$(percent_of twenty)" 19.8 2
	done
}

@test "one function called 3:1 from two places splits so" {
	program callers
	simulate
	ovprof record "${mem[@]}" -g -c 20011 -- "${once[@]}" '.samples > 2000'
	equal "$(info .cut_stacks)" 0
	split_is "$(json '.rows[] | select(.symbol == "often").total_samples' -g)" "$(json '.rows[] | select(.symbol == "seldom").total_samples' -g)" 0.75
	holds "$(stack_percent ';reset;run_callers;(often|seldom);work$') > 98"
	ovprof record "${gdb[@]}" --stack-size 8 -- "${once[@]}" '.samples > 50'
	equal "$(info '.truncated[0].reason')" stack-size
	refuses 2 "at most 32" ovprof record "${mem[@]}" --stack-size 1m
	refuses 2 "Use -g" ovprof record "${mem[@]}" --call-graph fp
}

@test "the example's board gives call stacks" {
	simulate
	ovprof record "${mem[@]}" -g -- "${once[@]}" '.samples > 200'
	holds "$(stack_percent ';main;filter$') > 40 && $(info .cut_stacks) == 0"
}

@test "two tasks separate, and so does an interrupt handler" {
	program tasks
	simulate
	ovprof record "${mem[@]}" -c 5003 -- "${once[@]}" '.samples > 4000'
	equal "$(json '[.rows[] | "\(.thread) \(.tid)"] | join(",")' --by thread)" "audio $((0x40000010)),a-network-task-w 7"
	split_is "$(json .samples thread:audio)" "$(json .samples tid:7)" 0.6
	split_is "$(json .samples state:running)" "$(json .samples state:irq)" 0.9
	equal "$(json '[.rows[].tid] | @sh' --by thread state:irq)" 7
}

@test "several targets are several CPUs" {
	local first
	program tasks
	simulate
	first=$sim
	mv ram first.ram && mv model.json first.json
	simulate
	ovprof record "${gdb[@]}" --target mem:first.ram -c 20011 -- "${once[@]}" '.samples > 400'
	equal "$(json '[.rows[].cpu] | sort | @sh' --by cpu) $(top_symbol cpu:1)" "0 1 work"
	equal "$(ovprof export --format samples | jq -s 'map(.time) | . == sort')" true
	counts "${mem[@]}" --target mem:first.ram -e C5:3 --by cpu --duration 300ms
	kill "$first"
	wait_until jq -ne input.cycles first.json
	equal "$(jq -r '[.rows[] | select(.event == "platform-cycles").value] | @sh' counts.json)" "$(model .armed_cycles) $(jq .armed_cycles first.json)"
	refuses 2 "is a dump" ovprof record "${mem[@]}" --target dump:first.ram
	refuses 1 "cpu 1: " ovprof record "${mem[@]}" --target mem:missing
}

@test "a known split reads within one point, with lines, in the domain firmware" {
	simulate
	ovprof record --source MSC8251 "${mem[@]}" -c 3001 -- "${once[@]}" '.samples > 40000'
	holds "($(samples_of filter) / ($(samples_of filter) + $(samples_of mix)) - 0.75) ^ 2 < 0.01 ^ 2"
	equal "$(json '.rows[] | "\(.domain) \(.mode)"' --by domain,mode)" "firmware firmware"
	contains "$(ovprof report -g 2>&1 >/dev/null)" "has no stacks: record with -g"
	equal "$(json '.rows[0].line | sub(".*/"; "")' --by line filter)" "main.c:$(grep -n "the filter's loop" "$examples/msc8251/main.c" | cut -d: -f1)"
	equal "$(samples_on ': +[a-z]' --context all filter)" "$(samples_of filter)"
}

@test "overflows in the same cycle are all recorded" {
	simulate
	# A read and the first cycle of its service fall together, so one interrupt has both.
	ovprof record "${mem[@]}" -e 'C1:0/period=1/,C5:3/period=1/' -c 1 -- "${once[@]}" '.events[0].samples > 10'
	holds "$(info '.samples + .lost') == $(model '.events["C1:0"] + .events["C5:3"]')"
	simulate
	ovprof record "${mem[@]}" --fixed-period -e 'C1:0/period=500/,C5:3/period=19961/,C3:13/threshold=1,period=20011/' --duration 1s
	equal "$(info '[.lost, .events[:3][].samples] | @sh')" \
		"$(model '.events | [0, .["C1:0"] / 500, .["C5:3"] / 19961, .["C3:13/threshold=1/"] / 20011 | floor] | @sh')"
}

@test "a full ring counts its drops" {
	"$examples/msc8251/build" small.elf -UOVPROF_RING_SIZE -DOVPROF_RING_SIZE=4096
	firmware=small.elf simulate
	ovprof record "${mem[@]}" -e C5:8/period=1/,C1:0/count/ -- sh -c 'kill -STOP $PPID; sleep 2; kill -CONT $PPID'
	holds "$(info .lost) > 0"
	equal "$(info '.samples + .lost')" "$(model '.events["C5:8"]')"
	# No sample is charged with what was counted meanwhile.
	equal "$(ovprof export --format samples | jq -s '[.[].readings["C1:0"]] | max | . != null and . <= 64')" true
}

@test "the frozen time matches the model's, and marks the totals that it cut short" {
	simulate
	ovprof record "${mem[@]}" -e 'pmc0/period=2003/,C5:3/count/' -- "${once[@]}" '.samples > 5000' 2>said
	holds "$(model .raised_while_frozen) > 1000"
	equal "$(info '[.events[].count] | @sh')" "$(model '[.armed_cycles, .events["C5:3"]] | @sh')"
	echo "# frozen for $(info .frozen_ns) ns; the model has $(model '.freeze_cycles * 20')" >&3
	equal "$(info .frozen)" "$(model .freezes)"
	near "$(info .frozen_ns)" "$(model '.freeze_cycles * 20')" "$(model '.freeze_cycles * 20 / 100')"
	equal "$(info '[.events[].count_is_lower_bound] | @sh')" "true true"
	contains "$(<said)" "counters frozen for"
	contains "$(COLUMNS=500 ovprof info)" "at least"
	contains "$(COLUMNS=500 ovprof report)" "counters frozen"
	contains "$(ovprof export --format folded 2>&1 >/dev/null)" "counters frozen"
	contains "$(ovprof info --format csv)" "count_is_lower_bound,C5:3,1"
}

@test "with no timer on the board, the frozen time is measured against the host's clock" {
	program masked -DBARE -DBOARD_CLOCK_HZ=4000000
	simulate --clock 4000000
	ovprof record "${mem[@]}" -- "${once[@]}" '.frozen_ns > 1e9' 2>said
	contains "$(<said)" "against this host's clock"
	echo "# frozen for $(info .frozen_ns) ns; the model has $(model '.freeze_cycles * 250')" >&3
	# The first and the last freeze, of 62 ms each, can lie outside the measurement.
	near "$(info .frozen_ns)" "$(model '.freeze_cycles * 250')" "$(model '0.2e9 + .longest_lag_ns')"
}

@test "counting never freezes, and is exact with interrupts masked for 5 ms" {
	program masked
	simulate
	counts "${mem[@]}" -e C1:0,C5:3 --duration 1s
	equal "$(counted C1:0) $(counted C5:3) $(counted platform-cycles)" "$(model '[.events["C1:0", "C5:3"], .armed_cycles] | @sh')"
	holds "$(model .freezes) == 0 && $(model .frozen_cycles) < 2000 && $(counted C1:0) >= 6250"
}

@test "firmware with no hooks and its handler at address 0 records, and has its one region" {
	program unnamed_region -DBARE -Wl,-Ttext=0
	equal "$(nm "$firmware" | awk '$3 == "monitor_interrupt" { print $1 }')" 00000000
	simulate
	ovprof record "${mem[@]}" -- "${once[@]}" '.samples > 100'
	equal "$(top_symbol)" work
	refuses 1 "stack_end hook" ovprof record "${mem[@]}" -g
	counts "${mem[@]}" --region -e C1:0 --duration 200ms
	equal "$(jq -r '.regions[] | select(.event == "C1:0") | "\(.region) \(.max)"' counts.json) $(counted C1:0)" "unnamed 0 0"
	kill "$sim"
	# The version of the control block is its second word.
	printf '\0\0\0\1' | dd of=ram bs=1 seek="$(control 4)" conv=notrunc status=none
	refuses 1 "flash the board again" ovprof record "${mem[@]}"
}

@test "count gives each region's passes, and its minimum, mean and maximum" {
	region() { jq -r ".regions[] | select(.region == \"$1\" and .event == \"$2\") | $3" counts.json; }
	program regions
	simulate
	counts "${mem[@]}" --region -e C1:0 --duration 1s
	equal "$(region frame C1:0 '[.min, .mean + 0, .max] | @sh') $(region decode C1:0 .max)" "10 10 10 0"
	local passes
	passes=$(region frame C1:0 .passes)
	near "$passes" "$(model '.events["C1:0"] / 17')" 2
	near "$(counted C1:0)" "10 * $passes" 20
	near "$(region decode platform-cycles .min)" 10000 200
	near "$(region decode platform-cycles .max)" 50000 400
	near "$(region decode platform-cycles .mean)" 20000 "300 + 30000 / $passes"
	simulate
	run -0 ovprof count "${mem[@]}" --region -e C1:0 --duration 300ms
	[[ $output =~ frame\ +C1:0\ +[0-9,]+\ +10\ +10\ +10 ]]
	run -0 ovprof count "${mem[@]}" --region -e C1:0 --duration 300ms --format csv
	equal "$(awk -F, '{ print NF }' <<<"$output" | sort -u)" 16
	[[ $output =~ ,frame,[0-9]+,10,10.000,10 ]]
}

@test "firmware reads its own counts" {
	local reads cycles
	program reader
	dump 3000000
	read -r reads cycles < <(od -An -tu4 --endian=big -N8 -j "0x$(nm "$firmware" | awk '$3 == "results" { print $1 }')" ram)
	equal "$reads" 1234
	near "$cycles" 20400 400
}

@test "a dump keeps its first samples, or its last" {
	program phases -DPERIOD=1000
	dump 25000000
	ovprof record "${dump[@]}"
	holds "$(samples_of work) > 1500 && $(info .lost) > 2500"
	program phases -DPERIOD=1000 -DFLAGS=OVPROF_KEEP_LAST
	dump 25000000
	ovprof record "${dump[@]}"
	equal "$(samples_of work) $(top_symbol)" "0 fifty"
	near "$(info '.samples + .lost')" "$(model .freezes)" 1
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
	ovprof record "${mem[@]}" --region -e pmc0/period=5003/,C1:0/count/ -- "${once[@]}" '.samples > 500'
	holds "$(percent_of filter event:platform-cycles) > 95"
	equal "$(samples_of mix) $(info '.events[1].count')" "0 0"
	holds "$(model '.events["C1:0"]') > 0 && $(info '.events[0].count') < 0.7 * $(model .armed_cycles)"
}

@test "readings are of the whole chip, and are shown over time" {
	simulate
	ovprof record "${mem[@]}" -e pmc0/period=1009/,dma-reads/count/,C5:8/count/ --duration 1s
	for by in symbol line thread,symbol; do
		equal "$(json '[.rows[].symbol] | join(",")' --by $by event:dma-reads)" "[whole chip]"
	done
	equal "$(json '[.rows[].event] | unique | join(",")' fetch_block)" platform-cycles
	equal "$(stack_percent 'whole chip' event:C5:8)" 100
	contains "$(ovprof report 2>&1 >/dev/null)" "sample it to see what the core was running"
	holds "$(json '[.rows[].weight] | add' event:dma-reads) > 0.97 * $(model '.events["C1:0"]') * $(info '.samples / (.samples + .lost)')"
	equal "$(json '[.rows[].time_ms][:4] | @sh' -I 200 event:dma-reads)" "0 200 400 600"
	equal "$(json '[.rows[].weight] | add' --by time event:dma-reads)" "$(json '[.rows[].weight] | add' event:dma-reads)"
	ovprof export -o page.html
	start_browser "$PWD"
	open_page page.html
	equal "$(text_of '#legend')" firmware
	contains "$(js "page.timeline.rows.map((row) => row.name).join()")" dma-reads,C5:8
	equal "$(js 'page.counters[1].reduce((a, b) => a + b)')" "$(json '[.rows[].weight] | add' event:dma-reads)"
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
	near "$(weights add)" "$(info '.events[0].count') - $(model '.handler_instructions - .freeze_cycles')" "0.02 * 8000000"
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
	perl -e 'print pack "N*", 9, (0) x 8, (1, 64, 0, 0, 0, 0) x 9' | dd of=bad bs=1 seek="$(control 260)" conv=notrunc status=none
	refuses 1 "is corrupt" ovprof count --firmware alone.elf --target dump:bad
	for seed in $(seq 40); do
		cp ram bad
		damage bad "$seed" 12 "$(control 0)" $((seed % 2 ? 896 : 4000))
		survives ovprof record --firmware alone.elf --target dump:bad
		survives ovprof count --firmware alone.elf --target dump:bad
		survives ovprof report --by time,symbol
	done
}

@test "StarCore's ELF: machine 58, leading underscores, DWARF 2, local labels, code at address 0" {
	"$examples/msc8251/build" plain.elf -gdwarf-2 -gstrict-dwarf -Wl,--build-id=sha1,-Ttext=0 -fno-reorder-functions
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
	interrupted "ring is corrupt" "scribble 768 4" "${mem[@]}"
	simulate
	# Records that are waiting, rather than the ring's size.
	interrupted "ring is corrupt" "kill -STOP \$pid; sleep 0.5; kill -STOP $sim; scribble 896 262144; kill -CONT $sim \$pid" "${mem[@]}"
}

@test "a driver that is in the middle of an update is waited for, and reported if it stays there" {
	local to_sequence
	simulate
	kill -STOP "$sim"
	wait_until grep -q '^State:.T' "/proc/$sim/status"
	# The status's sequence is odd during an update. This is its lowest byte.
	to_sequence=(of=ram bs=1 seek="$(control 67)" conv=notrunc status=none)
	dd if=ram of=byte bs=1 skip="$(control 67)" count=1 status=none
	printf '\1' | dd "${to_sequence[@]}"
	refuses 1 "stopped inside the driver" ovprof record "${mem[@]}" -g
	run -1 ovprof doctor "${mem[@]}"
	contains "$output" "stopped inside the driver"
	background sh -c 'sleep 1; dd if=byte "$@"; kill -CONT $0' "$sim" "${to_sequence[@]}"
	ovprof record "${mem[@]}" -g -- "${once[@]}" '.samples > 20'
	holds "$(stack_percent ';main;filter$') > 0"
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

@test "the driver is under 5 KB, and freezes the counters for about a hundred instructions" {
	local text whole
	powerpc -pedantic -Os -g0 -ffunction-sections -r -o driver.o "$tests"/../kmod/{msc8251/monitor.c,firmware/agent.c}
	is_empty "$(nm -u driver.o | awk '$2 !~ /^(ovprof_board_|_(save|rest)gpr)/')"
	# What firmware links if it marks no regions and arms nothing itself.
	powerpc-linux-gnu-ld -r --gc-sections -u ovprof_init -u ovprof_interrupt -o linked.o driver.o
	read -r whole _ < <(size driver.o | tail -n 1)
	read -r text _ < <(size linked.o | tail -n 1)
	simulate
	ovprof record "${mem[@]}" -c 5003 -- "${once[@]}" '.samples > 5000'
	echo "# $text of $whole bytes of code; $(model '.freeze_cycles / .freezes | round') of $(model '.handler_instructions / .interrupts | round') instructions frozen" >&3
	holds "$text < 5000 && $(model '.freeze_cycles / .freezes') <= 430 / 4 && $(model '.handler_instructions / .interrupts') < 600"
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
	holds "$(info .lost) > 0 || $(weights add) == $(info '.events[0].count')"
	holds "$(weights min) < 30000 && $(weights max) > 70000 && $(info .frozen) == 0"
	ovprof record --firmware m3.elf --target "gdb:127.0.0.1:$port" -g -c 200003 -- "${once[@]}" '.samples > 300'
	holds "$(stack_percent ';reset;(heavy|light)$') > 98 && $(info .cut_stacks) == 0"
	refuses 2 "is not an MSC8251" ovprof record --source msc8251 --firmware m3.elf --target "gdb:127.0.0.1:$port"
	refuses 2 "only its clock" ovprof record --firmware m3.elf --target "gdb:127.0.0.1:$port" -e C5:8
}

@test "quickstart --msc8251 prints a report" {
	OVPROF_QUICKSTART_BUILD=$build run -0 "$tests/../scripts/quickstart" --msc8251 --duration 1s
	contains "$output" filter
}

@test "with the example's linker script and --gc-sections, the first function has source lines" {
	"$examples/msc8251/build" fw.elf -ffunction-sections -fno-reorder-functions -Wl,--gc-sections
	contains "$(nm -n fw.elf | awk '$2 ~ /[tT]/ && !seen++ { print "0x" $1 }' | dump_lines fw.elf)" main.c:
}
