#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, and scripts expand their own
# What record --jit sets and refuses, and when it is suggested. heavy/languages has the real runtimes.

load ../lib

setup_file() { unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS NODE_OPTIONS DOTNET_PerfMapEnabled; }

@test "the environment changes only with --jit, which says what it set" {
	lacks "$(record env)" NODE_OPTIONS
	record --jit -- env >environment 2>err
	grep -x 'DOTNET_PerfMapEnabled=1' environment
	contains "$(<err)" "--jit sets JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer"
	contains "$(ovprof info)" "--jit sets"
}

@test "the user's own settings win, and are not stored" {
	JAVA_TOOL_OPTIONS='-Dkey=secret -XX:-DumpPerfMapAtExit' COMPlus_PerfMapEnabled=0 PYTHONPERFSUPPORT=0 \
		record --jit -g --no-bpf -- env >environment 2>err
	grep -x 'JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer -Dkey=secret -XX:-DumpPerfMapAtExit' environment
	equal "$(grep -E '^(JDK_JAVA|DOTNET_Perf|PYTHON_?PERF)' environment)" PYTHONPERFSUPPORT=0
	lacks "$(<err) $(ovprof info)" secret
}

@test "Python's own support is turned on only for stacks without the capture program" {
	contains "$(record --jit -g --no-bpf -- env)" PYTHON_PERF_JIT_SUPPORT=1
	lacks "$(record --jit -- env)" PYTHON_PERF
	need_bpf
	lacks "$(record --jit -g -- env)" PYTHON_PERF
}

@test "the map of a JIT that --jit did not configure stays" {
	compile jit jit.c
	rm "$(record --jit ./jit name)"
}

@test "--jit is refused where it cannot apply" {
	refuses 2 "--jit needs a command" ovprof record --jit -a
	refuses 2 "Leave --jit out" ovprof record --jit --source xen-poll
	start_job
	refuses 1 "pid $job is not one" ovprof record --jit -p "$job"
}

@test "a process that only maps a libjvm.so gets no signal" {
	compile libjvm.so library.c -shared -fPIC
	background env LD_PRELOAD="$PWD/libjvm.so" sleep 600
	wait_until grep -q libjvm "/proc/$pid/maps"
	refuses 1 "may not be safe to send it SIGQUIT" ovprof record --jit -p "$pid"
	kill "$pid"
	ends_with 143 "$pid"
}

# unnamed_runtime TARGET PROCESS [STATEMENT]
unnamed_runtime() {
	make_recording <<-END
		run target="$1"
		process $2 pid=77
		image [jit] kind=jit
		90 ?jit
		${3:-}
	END
}

@test "unnamed code of a known runtime gives the command to try" {
	unnamed_runtime "./start 'a b' on CPU 0" java
	contains "$(ovprof report 2>&1)" "Java code has no names. To get them: ovprof record --jit -g -- ./start 'a b'"
	lacks "$(ovprof report 2>&1 >/dev/null)" "on CPU"
	unnamed_runtime "the whole system" server '1 libjvm.so!gc'
	contains "$(ovprof info 2>&1)" "ovprof record --jit -g -p 77"
	unnamed_runtime "pid 77" dotnet
	contains "$(ovprof report -g 2>&1)" "start pid 77 again: ovprof record --jit -g -- dotnet"
}

@test "--jit is not suggested for another runtime, or if it was given" {
	unnamed_runtime luajit luajit
	lacks "$(ovprof report 2>&1)" "--jit"
	unnamed_runtime java java 'note "--jit sets it"'
	lacks "$(ovprof report 2>&1)" "record --jit"
}
