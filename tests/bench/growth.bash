# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2164 # see run, which sets -e
# Every verb on a constructed recording, and on one that is ten times as large along one axis.
# $GROWTH_AXES can name some of the axes.

# A cost that is quadratic shows as 50 to 100. Sorting and the CPU's caches bring a linear one over 10.
growth_limit=16

# AXIS:SIZE, for the smaller recording.
growth_axes=(samples:20000 functions:2000 code:500 images:2000 processes:1000 threads:1000 cpus:200
	depth:200 stacks:2000 segments:1000 runs:1000 notes:2000 guests:400 mappings:6000)

growth_commands=(
	'report -n all'
	'report -n all --by pid,tid,cpu,command,symbol'
	'report -n all --by line --format json'
	'report -n all --by address --format csv'
	'report -n all -I 1000'
	'report -n all stack:main'
	'report -n all -g'
	'report -g'
	'report -n all --total --by line'
	'report --tree'
	'report --callers'
	'report -n all --tree --format csv'
	'annotate -n all'
	'diff -n all'
	'diff -o page.html'
	'export --format html'
	'export --format pprof'
	'export --format callgrind'
	'export --format firefox'
	'export --format perf-script'
	'export --format folded'
	'export --format samples'
	'info'
	'info --format json'
	'merge -o merged.db ovprof.db ovprof.db.old'
	'sql select+count(distinct+symbol)+from+frames'
	'top'
	'opreport'
	'opreport --symbols --details'
	'opreport --callgraph'
	'opreport --xml'
	'opannotate --source'
	'oparchive -o archive'
)

# The program of the axis `code`: functions that exist, with their source and DWARF.
make_program() {
	awk -v n="$1" 'BEGIN { for (i = 0; i < n; i++) printf "int f%d(int x)\n{\n\treturn %s(x) + 1;\n}\n", i, i ? "f" i - 1 : ""
		print "int main(void) { return 0; }" }' >program.c
	cc -g -o program program.c
}

# describe AXIS SIZE START
describe() {
	awk -v axis="$1" -v n="$2" -v start="$3" 'BEGIN {
		repeated = axis == "runs" ? "yes" : "no"
		print "run start=" start " repeated=" repeated
		if (axis == "code") print "image program real=yes"
		for (i = 0; i < n; i++) {
			stack = "main;work;f" i % 10
			if (axis == "functions" || axis == "code") stack = "main;f" i
			if (axis == "images") {
				printf "image /lib/lib%d.so build-id=%040x\n", i, i + 1
				stack = "app!main;?no-file;" (i % 2 ? "f" : "?no-file")
			}
			if (axis == "processes") print "process p" i % (n / 10) " command=\"p --job " i "\""
			if (axis == "threads") print "thread t" i
			if (axis == "cpus") stack = stack " cpu=" i
			if (axis == "stacks") stack = "main;a" i % 31 ";b" i % 37 ";c" i % 41
			if (axis == "segments") print "segment"
			if (axis == "runs") print "run repeated=yes\nlost 1"
			if (axis == "notes") print "note n" i "\nlost 1"
			if (axis == "guests") print "domain g" i "\nprocess app"
			if (axis == "depth") callers = callers "d" i ";"
			else print 2, stack
		}
		for (i = 0; callers && i < 100; i++) print 2, "main;" callers "f" i
	}'
}

# measure_command NAME COMMAND, where + stands for a space within a word.
measure_command() {
	local words
	read -ra words <<<"$2"
	rm -rf merged.db archive
	case $2 in
	top) TERM=xterm measure "$1" script -qec 'ovprof top -i ovprof.db' /dev/null <<<$'\rtq' ;;
	op*) measure "$1" "../${words[0]}" --session-dir=. "${words[@]:1}" ;;
	*) measure "$1" ovprof "${words[@]//+/ }" ;;
	esac
	rm "$1.out"
}

least() { xargs -n 1 <<<"${figures[$1]}" | sort -g | sed -n 1p; }
growth_of() { calc "$(least "large-$1") / ($(least "small-$1") + 0.0005)"; }
is_linear() { awk "BEGIN { exit !($1 <= $growth_limit) }"; }

# compare_sizes COMMAND...: runs it in the directories small and large, with the name of its figures as
# the first argument. Noise only adds time, so it tries again while the ratio is high.
compare_sizes() {
	local round size
	unset 'figures['{small,large}-growth.{cpu,mib}']'
	for ((round = 0; round < rounds; round++)); do
		for size in small large; do
			cd "$work/$size"
			"$1" $size-growth "${@:2}"
		done
		if is_linear "$(growth_of growth.cpu)"; then break; fi
	done
	cd "$work"
}

growth_row() {
	row "$1" "$(least "small-growth.$2")" - "$(least "large-growth.$2")" "$(growth_of "growth.$2")" \
		"r <= $growth_limit" "${3:-10x}"
}

# Prints the command whose time grows most, the one whose memory does, and any that misses.
grow_along() {
	local axis=$1 n=$2 size command cost ratio
	local -A worst=([cpu]=0 [mib]=0) rows
	for size in small large; do
		(
			cd $size
			[[ $axis != code ]] || make_program "$n"
			describe "$axis" "$n" 0s | "$build/tests/tools/make_recording" ovprof.db.old
			describe "$axis" "$n" 1h | "$build/tests/tools/make_recording" ovprof.db
		)
		n=$((10 * n))
	done
	for command in "${growth_commands[@]}"; do
		compare_sizes measure_command "$command"
		for cost in cpu mib; do
			ratio=$(growth_of growth.$cost)
			if ! is_linear "$ratio"; then
				growth_row "$axis, ${units[$cost]}" $cost "10x, $command"
			elif awk "BEGIN { exit !($ratio > ${worst[$cost]}) }"; then
				worst[$cost]=$ratio
				rows[$cost]=$(growth_row "$axis, ${units[$cost]}" $cost "10x, $command")
			fi
		done
	done
	printf '%s\n' "${rows[cpu]}" "${rows[mib]}"
}

# record_mappings NAME COUNT STEP: attached, so that the recorder's cost stands alone.
record_mappings() {
	local count=$2
	[[ $1 == small* ]] || count=$((10 * count))
	mkfifo go
	{ read -r _ <go && exec ../mappings "$count" "$3"; } &
	measure "$1" ovprof record -e cpu-clock -p $! -- sh -c "echo >go; exec tail -s 0.1 --pid $! -f /dev/null"
	wait $!
	rm go
}

grow_mappings() {
	local order
	cc -O1 -o mappings "$here/mappings.c"
	for order in rising:1 falling:-1 scattered:7919; do
		compare_sizes record_mappings "$1" "${order#*:}"
		growth_row "mappings, CPU s" cpu "10x, record, at ${order%:*} addresses"
	done
	growth_row "mappings, MiB" mib "10x, record"
}

bench_growth() {
	local axis name
	local -A units=([cpu]='CPU s' [mib]=MiB)
	for name in opreport opannotate oparchive; do ln -sf "$build/ovprof" $name; done
	heading "The verb that grows most with" small - large
	for axis in "${growth_axes[@]}"; do
		name=${axis%:*}
		[[ ${GROWTH_AXES:-$name} == *$name* ]] || continue
		mkdir small large
		if [[ $name == mappings ]]; then grow_mappings "${axis#*:}"; else grow_along "$name" "${axis#*:}"; fi
		rm -r small large
	done
}
