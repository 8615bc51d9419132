#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # variables come from lib.bash and bats, and scripts expand their own
# record --jit on real runtimes. cli/jit_option has what needs none.

load ../lib

setup_file() {
	javac -J-XX:TieredStopAtLevel=1 -d "$BATS_FILE_TMPDIR" "$programs/Split.java"
	export CLASSPATH=$BATS_FILE_TMPDIR
	unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS NODE_OPTIONS
}

# With -Xbatch, Split's methods have been compiled by the time that it is warm.
java=(java -Xbatch -XX:TieredStopAtLevel=1 -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Split::*')

# splits_by_caller PROCESS: its time in hot() is 75/25 by caller, and those stacks are whole.
splits_by_caller() {
	local major minor
	read -r major minor < <(ovprof export --format folded "process:$1" | awk '
		/major.*hot/ { major += $NF } /minor.*hot/ { minor += $NF } END { print major + 0, minor + 0 }')
	split_is "$major" "$minor" 0.75
	holds "$(cut_percent 'stack:*hot*') < 5"
}

# leaves_nothing PID: in /tmp, and in the working directory.
leaves_nothing() {
	is_empty "$(find /tmp . -maxdepth 1 -newer "$CLASSPATH/Split.class" \( -name "perf-$1.map" -o -name "jit-$1.dump" -o -name ".attach_pid$1" \
		-o -name ".java_pid$1" -o -name 'isolate-*' \))"
}

pid_of() { json '.rows[0].pid' --by pid "process:$1"; }

# start_jvm COMMAND...: it runs Split for the rest of the test. Its pid is then in $jvm.
start_jvm() {
	background "$@" Split 600000 "$PWD/warm" >out
	jvm=$pid
	wait_until test -e warm
}

@test "Java, as a grandchild: whole stacks that split by caller" {
	record --jit -g -- sh -c '("$@"; true); true' sh "${java[@]}" Split 600
	splits_by_caller java
	holds "$(stack_percent ';JavaMain;.*;Interpreter;void Split.m[aijn]+or\(int\);void Split.hot' 'symbol:*Split.hot*') > 90"
	leaves_nothing "$(pid_of java)"
}

@test "a JVM that is killed has names, and leaves nothing" {
	background ovprof record -q -e cpu-clock --jit -g -- sh -c 'echo $$ >pid; exec "$@"' sh "${java[@]}" Split 600000 warm
	wait_until test -e warm
	started+=("$(<pid)")
	# It then has run for a while between two maps.
	for _ in 1 2; do
		touch now
		wait_until test "/tmp/perf-$(<pid).map" -nt now
	done
	wait_until grep -q Split.hot "/tmp/perf-$(<pid).map"
	kill -9 "$(<pid)"
	ends_with 137 "$pid"
	holds "$(json .samples 'symbol:*Split.hot*') > 0"
	leaves_nothing "$(<pid)"
}

# record_jvm PID: until it has 1,000 samples.
record_jvm() {
	background ovprof record -e cpu-clock --jit -g -p "$1" 2>err
	wait_until has_samples 1000
	kill "$pid"
	ends_with 0 "$pid"
}

has_samples() { (($(ovprof info --format json | jq .samples) >= $1)); }

@test "a running JVM is asked for its map, and prints nothing" {
	start_jvm "${java[@]}" -XX:+PreserveFramePointer
	record_jvm "$jvm"
	kill "$jvm"
	ends_with 143 "$jvm"
	splits_by_caller java
	lacks "$(<err)" PreserveFramePointer
	is_empty "$(<out)"
	leaves_nothing "$jvm"
}

@test "a JVM of another user, in a container with a user namespace" {
	enter_shared_directory
	as_nobody unshare -Urmpf true || skip "this user may not create namespaces"
	cp "$CLASSPATH/Split.class" .
	background setpriv --reuid=65534 --regid=65534 --clear-groups unshare -Urmpf --kill-child --mount-proc sh -c \
		'mount -t tmpfs none /tmp && cp Split.class /tmp && cd /tmp && exec "$@" -cp /tmp Split 600000 warm' sh "${java[@]}"
	wait_until pgrep -P "$pid" java
	jvm=$(pgrep -P "$pid" java)
	started+=("$jvm")
	wait_until test -e "/proc/$jvm/root/tmp/warm"
	record_jvm "$jvm"
	equal "$(top_symbol)" "void Split.hot(int)"
	contains "$(<err)" "Start it with -XX:+PreserveFramePointer"
	# Its frame pointer would skip major() and minor().
	holds "$(stack_percent 'call_helper;[^;]*;(Interpreter;)*void Split.hot' 'symbol:*Split.hot*') < 5"
	equal "$(truncation_reason)" jit
	is_empty "$(find "/proc/$jvm/root/tmp/" -name 'perf-*' -o -name '.attach*')"
}

@test "without --jit too, a JVM with no frame pointers has truncated stacks, and none that skip a caller" {
	start_jvm "${java[@]}" -XX:+PreserveFramePointer -XX:-PreserveFramePointer
	record -g -p "$jvm" --duration 300ms
	holds "$(json .samples 'image:[jit]') > 20"
	equal "$(stack_percent ';\[cut\];' 'image:[jit]')" 100
	equal "$(truncation_reason)" jit
}

@test "a JVM with -Xrs is asked without a signal, and a map that it had stays" {
	start_jvm java -Xrs -Xint
	echo "1000 10 mine" >"/tmp/perf-$jvm.map"
	record --jit -p "$jvm" --duration 10ms
	grep -q Interpreter "/tmp/perf-$jvm.map"
	rm "/tmp/perf-$jvm.map" "/tmp/.java_pid$jvm"
	refuses 1 "not a HotSpot JVM that handles SIGQUIT" ovprof record --jit -p "$jvm"
	kill -0 "$jvm"
}

@test "a JVM that forbids attaching gets no signal, even if a file has the option" {
	echo -XX:+DisableAttachMechanism >options
	start_jvm java -Xint @options
	refuses 1 DisableAttachMechanism ovprof record --jit -p "$jvm"
	is_empty "$(<out)"
	leaves_nothing "$jvm"
}

@test "a link or another process's socket in place of the JVM's files is refused" {
	start_jvm java -Xint
	echo precious >file
	ln -s "$PWD/file" "/tmp/perf-$jvm.map"
	refuses 1 "is not a plain file" ovprof record --jit -p "$jvm"
	rm "/tmp/perf-$jvm.map"
	equal "$(<file)" precious

	background perl -MIO::Socket::UNIX -e '$| = 1; $s = IO::Socket::UNIX->new(Local => "socket", Listen => 5);
		while ($c = $s->accept) { print <$c> }' >heard
	wait_until test -S socket
	ln -s "$PWD/socket" "/tmp/.java_pid$jvm"
	refuses 1 "is not its own socket" ovprof record --jit -p "$jvm"
	mv socket "/tmp/.java_pid$jvm"
	run -1 ovprof record --jit -p "$jvm"
	rm "/tmp/.java_pid$jvm"
	is_empty "$(<heard)"
}

@test "Node, in another directory: whole stacks, with interpreted callers" {
	mkdir elsewhere
	record --jit -g -- sh -c 'cd elsewhere && node --no-sparkplug "$0" 400; true' "$programs/split.js"
	splits_by_caller node
	holds "$(stack_percent ';node::Start;.*:~major [^;]*;[^;]*hot ' 'stack:*major*' 'symbol:*hot*') > 90"
	contains "$(json '.rows[0].line' --by line 'symbol:*hot*')" split.js:
	node=$(pid_of node)
	cd elsewhere
	leaves_nothing "$node"
}

@test "Node leaves nothing when the recording is interrupted" {
	background ovprof record -q -e cpu-clock --jit -- node "$programs/split.js" 600000 warm
	wait_until test -s warm
	started+=("$(<warm)")
	test -s "/tmp/perf-$(<warm).map"
	kill "$pid"
	ends_with 143 "$pid"
	leaves_nothing "$(<warm)"
}

@test "a map that Node was asked for stays" {
	rm "/tmp/perf-$(record --jit -- node --perf-basic-prof -p process.pid).map"
	rm "/tmp/perf-$(NODE_OPTIONS=--perf-basic-prof record --jit -- node -p process.pid).map"
}

@test "Node leaves nothing however soon it exits" {
	mkdir elsewhere
	node=$(record --jit -- sh -c 'cd elsewhere && node -p process.pid; true')
	cd elsewhere
	leaves_nothing "$node"
}

# has_own_support VERSION
has_own_support() {
	local python=$build/../pythons/$1/bin/python3
	[[ -x $python ]] || skip "needs Python $1, which needs micromamba"
	record --jit -g --no-bpf -- "$python" -S "$programs/split.py" 300
	splits_by_caller 'python*'
	leaves_nothing "$(pid_of 'python*')"
}

@test "Python 3.12's map, without BPF" { has_own_support 3.12; }
@test "Python 3.13's jitdump, without BPF" { has_own_support 3.13; }
@test "Python 3.14's jitdump, without BPF" { has_own_support 3.14; }

@test "without --jit, the summary gives the command to try" {
	contains "$(ovprof record -e cpu-clock -- node "$programs/split.js" 200 2>&1)" \
		"Node code has no names. To get them: ovprof record --jit -g -- node $programs/split.js 200"
}
