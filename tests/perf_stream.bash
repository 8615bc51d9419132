# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the constants are for those who load this
# Writes what `perf record -o -` would on hardware that the tests lack. The stream is of one process,
# which runs ./calls_graph: main calls mid, which calls leaf and then other.

READ=16 CHAIN=32 BRANCHES=2048 REGISTERS=4096 STACK=8192
USER_MARK=-512 DEFERRED_MARK=-640
EXCLUDE_KERNEL=$((1 << 5)) FREQUENCY=$((1 << 10)) PRECISE=$((2 << 15)) DEFER=$((3 << 38))

# put_record TYPE MISC TEMPLATE [VALUE...]: TEMPLATE is for Perl's pack.
put_record() {
	perl -e 'my ($type, $misc, $template, @values) = @ARGV; my $body = pack $template, @values;
		print pack("LSS", $type, $misc, 8 + length $body), $body' -- "$@"
}

address_of() { echo $((16#$(nm calls_graph | awk -v name="$1" '$3 == name { print $1 }'))); }
after_call_to() { echo $((16#$(objdump -d calls_graph | awk -v name="<$1>" 'found { print $1; exit } /call/ && $NF == name { found = 1 }' | tr -d :))); }
# Past the prologue, so that the function's frame is on the chain of frame pointers.
body_of() { echo $(($(address_of "$1") + 4)); }
# A return address that makes a chain whole.
root() { echo $(($(address_of _start) + 28)); }

begin_stream() {
	compile calls_graph calls_graph.c -no-pie -O0 -fcf-protection=none
	stream_time=1000000000
	perl -e 'print "PERFILE2", pack "Q", 16'
}

# put_event ID NAME [VARIABLE=VALUE...]: the variables are those of its attr. NAME may be empty.
put_event() {
	local type=0 config=0 rate=4000 fields=0 read_format=0 flags=$FREQUENCY branch_type=0 registers=0
	(($# == 2)) || local "${@:3}"
	put_record 64 0 'LLQQQQQ x24 QQ x56 Q' "$type" 144 "$config" "$rate" $((0x10107 | fields)) "$read_format" \
		$((flags | 1 << 18 | 1 << 34)) "$branch_type" "$registers" "$1"
	[[ -z $2 ]] || put_record 78 0 'QQ Z* x!8' 2 "$1" "$2"
}

# After the events.
put_process() {
	put_record 3 0 'LL Z8 LLQQ' 7 7 graph 7 7 0 1
	put_record 10 $((2 | 1 << 14)) 'LLQQQ L H40 LL Z* x!8 LLQQ' 7 7 $((0x401000)) $((0x1000)) $((0x1000)) 20 \
		"$(build_id calls_graph)" 5 2 "$PWD/calls_graph" 7 7 0 1
}

# put_samples COUNT ID ADDRESS PERIOD [WORD...]: the words follow the period. $mode is 1 for the kernel.
put_samples() {
	perl -e 'my ($mode, $time, $count, $id, $address, @rest) = @ARGV;
		for (1 .. $count) { my $body = pack "QqLLQq*", $id, $address, 7, 7, $time += 250000, @rest;
			print pack("LSS", 9, $mode, 8 + length $body), $body }' -- "${mode:-2}" "$stream_time" "$@"
	stream_time=$((stream_time + $1 * 250000))
}

end_round() { put_record 68 0 ''; }
