#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# The pprof export, read back by Go's pprof.

load ../lib
load ../exports

pprof() { checked go tool pprof -symbolize=none -nodefraction=0 "$@" 2>&1; }
# pprof_value TYPE FUNCTION COLUMN [OPTION...]: column 1 is the function's own value, and 4 includes its callees.
pprof_value() { pprof -top -unit=ns -sample_index="$1" "${@:4}" out.pb.gz | awk -v f="$2" -v c="$3" '$6 == f { print $c + 0 }' OFMT=%.0f; }

@test "pprof reads back the same totals" {
	use_recording
	ovprof export -o out.pb.gz
	equal "$(pprof_value cpu_clock_samples heavy 1)" 300
	equal "$(pprof_value cpu_clock heavy 1)" 300000000
	equal "$(pprof_value cpu_clock_samples main 4)" 427
	equal "$(pprof_value page_faults touch 1)" 3000
	contains "$(pprof -top -sample_index=page_faults_samples out.pb.gz)" "of 3000 total"
	equal "$(pprof -raw out.pb.gz | grep -A 1 '^Samples:' | tail -n 1)" \
		"cpu_clock_samples/count cpu_clock/nanoseconds[dflt] page_faults_samples/count page_faults/count"
}

@test "pprof has labels for CPU, domain and process" {
	use_recording
	ovprof export --format PPROF >out.pb.gz
	equal "$(pprof_value cpu_clock_samples heavy 1 -tagfocus='cpu=^1$')" 100
	equal "$(pprof_value page_faults touch 1 -tagfocus=domain=host)" 3000
	equal "$(pprof_value page_faults touch 1 -tagfocus=process=tasks)" 3000
	is_empty "$(pprof_value page_faults touch 1 -tagfocus=process=split)"
}

@test "a real recording has inlined functions, lines, instructions and its program" {
	use_inlined_chain
	ovprof export -o out.pb.gz
	equal "$(pprof_value cpu_clock_samples hot 1)" "$(json '.rows[0].samples' -g hot)"
	pprof -sample_index=cpu_clock_samples -list '^(hot|mid)$' out.pb.gz >listing
	equal "$(awk '/the hot line/ { print $1; exit }' listing)" "$hot_samples"
	equal "$(awk '/29:.HOT/ && $2 != "." { print $1, $2 }' listing)" ". $(json '.rows[0].total_samples' -g hot)"
	read -r samples address < <(json '.rows[0] | "\(.samples) \(.address[2:])"' --by address outer)
	equal "$(pprof -sample_index=cpu_clock_samples -disasm outer out.pb.gz | awk -v at="$address:" '$3 == at { print $1 }')" "$samples"
	contains "$(pprof -top out.pb.gz)" "File: chain"$'\n'"Build ID: $(build_id chain)"
}

@test "the main program is the busiest process's, even if its samples are in libraries" {
	make_recording <<-'END'
		process sh
		5 main
		process kworker
		900 vmlinux!work mode=kernel
		process server
		60 /lib/libc.so.6!memcpy
		1 main
	END
	ovprof export -o out.pb.gz
	contains "$(pprof -raw out.pb.gz | grep -A 1 ^Mappings)" " /bin/server "
	ovprof export -o out.pb.gz memcpy
	contains "$(pprof -top out.pb.gz)" "File: server"
}

@test "states and threads are labels" {
	use_waits
	ovprof export -o out.pb.gz
	equal "$(pprof_value wall_clock schedule 1 -tagfocus=state=blocked)" 7000000
	equal "$(pprof_value wall_clock '[cut]' 4 -tagfocus=thread=helper)" 4000000
}

@test "awkward names stay text" {
	use_awkward_names
	ovprof export -o out.pb.gz
	contains "$(pprof -top out.pb.gz)" '(2) x\x0acalls=1 \x1b'
}

@test "an empty recording has no samples, and a window has its own length" {
	make_recording </dev/null
	ovprof export -o out.pb.gz
	contains "$(pprof -top out.pb.gz)" "0 total"
	use_recording
	ovprof export -o out.pb.gz time:100ms..300ms
	contains "$(pprof -top out.pb.gz)" "Duration: 200ms"
}
