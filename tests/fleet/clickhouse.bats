#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # variables come from lib.bash and bats, or are for jq and sh
# Pushes to real servers. What they then say is held against reports on the files themselves.

load ../lib
load ../browser
load ../formats/lib
load servers

unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD
export no_proxy=127.0.0.1,localhost

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	export HOME=$PWD
	configure_servers
	compile split split.c
	compile chain chain.c -DINLINED
	cp chain $'it\'s\\a\tname'
	record -g -o a.db -F 2000 ./split 2500
	record -g -o b.db -F 2000 -e page-faults/period=1/ sh -c './chain 600; ./it* 200; ./split 500'
	record -o lossy.db -F 20000 --buffer-size 8k sh -c 'kill -STOP $PPID; ./chain 300; kill -CONT $PPID; ./chain 200'
	for host in a b lossy; do
		sqlite3 $host.db "UPDATE runs SET host = '$host'"
	done
	ovprof merge -o both.db a.db b.db
	create_fleet cluster shared
	ovprof push -i a.db --label 'role = web, zone=1' "$url"
	ovprof push -i b.db --label zone=1 --label role=db "$url"
	export shared=$url
}

teardown_file() {
	kill_server 1
	kill_server 2
}

files=$BATS_FILE_TMPDIR

# agrees URL FILE ARGUMENT...: the two give the same lines.
agrees() {
	ovprof "${@:3}" -i "$1" | sort >theirs
	ovprof "${@:3}" -i "$2" | sort >ours
	diff ours theirs
	holds "$(wc -l <ours) > 1"
}

@test "a cluster's report is the sum of the local ones, by any key" {
	local keys
	equal "$(json .samples -i "$shared")" "$(($(info .samples -i "$files/a.db") + $(info .samples -i "$files/b.db")))"
	equal "$(samples_of heavy -i "$shared")" "$(($(samples_of heavy -i "$files/a.db") + $(samples_of heavy -i "$files/b.db")))"
	for keys in symbol host host,symbol image pid thread,cpu mode,domain,vcpu session,cgroup event; do
		agrees "$shared" "$files/both.db" report --format csv --by $keys
	done
	agrees "$shared" "$files/both.db" report --format csv --confidence
	agrees "$shared" "$files/both.db" report --format csv -g
	agrees "$shared" "$files/both.db" report --format csv --tree
	agrees "$shared" "$files/both.db" report --format csv --callers stack:main
	agrees "$shared" "$files/b.db" report --format csv host:B
	equal "$(info '[.samples, .stacks, .cut_stacks, (.unnamed | map(.samples) | add)]' -i "$shared")" \
		"$(info '[.samples, .stacks, .cut_stacks, (.unnamed | map(.samples) | add)]' -i "$files/both.db")"
	contains "$(ovprof report -i "$shared")" "on 2 hosts"
}

@test "filters mean the same on a server, whatever is in the names" {
	local spec pid
	pid=$(json '.rows[0].pid' -i "$files/b.db" --by pid)
	for spec in 'hea*' 'process:it*' "process:it's\\a"$'\t'name process-exclude:split "process:$pid,split" "pid:$pid" \
		image:chain cpu:0-4095 event:PAGE-FAULTS count:1 mode:user domain:host host-exclude:a \
		stack:mid stack:hot,light stack-exclude:heavy; do
		agrees "$shared" "$files/both.db" report --format csv --by process,symbol "$spec"
	done
	refuses 1 "The values of host: are a, b" ovprof report -i "$shared" host:c
	refuses 1 "no sample" ovprof report -i "$shared" "symbol:') OR 1 --"
}

@test "a name matches its overloads and its shared code on a server too" {
	make_recording names.db <<-'END'
		event cycles period=1000
		process server
		300 main;work(int)
		100 main;work(double)
		50 main;rest\x20|\x20work\x20[shared]
		20 main;worker
	END
	create_fleet node names
	ovprof push -i names.db "$url"
	agrees "$url" names.db report --format csv symbol:work
	equal "$(json '[.rows[].symbol] | join("; ")' -i "$url" symbol:work)" "work(int); work(double); rest | work [shared]"
}

@test "a hybrid CPU's event is one on a server too" {
	local spec
	record -o hybrid.db -e page-faults "$files/split" 300
	sqlite3 hybrid.db "UPDATE events SET name = 'cycles', pmu = iif(id = 1, 'cpu_core', 'cpu_atom'), unit = 'events'"
	create_fleet node hybrid
	ovprof push -i hybrid.db "$url"
	equal "$(info '[.events[].name] | @csv' -i "$url")" '"cycles"'
	for spec in event:cycles event:cpu_atom/cycles/ pmu:cpu_core; do
		agrees "$url" hybrid.db report --format csv --by pmu,symbol $spec
	done
}

@test "frozen time and chip-wide readings arrive, in a table that has been upgraded" {
	printf '%s\n' 'run source=firmware' 'event cycles period=1000' 'event reads period=0' '30 main;filter readings=reads:4' \
		'lost 30 kind=frozen duration=2ms' 'lost 1 kind=throttled duration=5ms' | make_recording frozen.db
	create_fleet node frozen
	ask 1 'ALTER TABLE frozen.parts DROP COLUMN frozen, DROP COLUMN frozen_ns'
	refuses 1 "add the column" ovprof push -i frozen.db "$url"
	ask 1 "$(changelog_sql frozen '' | grep frozen.parts)"
	ovprof push -i frozen.db "$url"
	equal "$(json '[.frozen, .frozen_ns, .throttled_ns] | @sh' -i "$url")" "30 2000000 5000000"
	equal "$(json '.rows[] | "\(.symbol) \(.weight)"' -i "$url" event:reads)" "[whole chip] 120"
}

@test "arguments are uploaded only when asked" {
	printf '%s\n' 'process cc1 command="cc1 secret.c"' '30 main;parse' 'process as' '5 main;emit' | make_recording commands.db
	create_fleet node without
	ovprof push -i commands.db "$url"
	is_null "$(json '.rows[0].command' -i "$url" --by command)"
	create_fleet node commands
	ovprof push --arguments -i commands.db "$url"
	agrees "$url" commands.db report --format csv --by command 'command:*secret*'
	agrees "$url" commands.db export --arguments
	lacks "$(ovprof export -i "$url")" secret
	refuses 2 "no parents" ovprof report -i "$url" --by ppid
}

@test "exits keep their reasons, in a table that has been upgraded" {
	printf '%s\n' 'event kvm-exits' 'domain web' '30 vmlinux!idle exit=hlt weight=9000' '20 vmlinux!idle exit=io weight=70' |
		make_recording exits.db
	create_fleet node exits
	ask 1 'ALTER TABLE exits.samples DROP COLUMN exit, DROP COLUMN state, DROP COLUMN command'
	refuses 1 "add the column" ovprof push -i exits.db "$url"
	ask 1 "$(changelog_sql exits '' | grep exits.samples)"
	ovprof push -i exits.db "$url"
	agrees "$url" exits.db report --format csv --by exit,symbol event:kvm-exits
	agrees "$url" exits.db report --format csv exit:IO
	agrees "$url" exits.db export --format folded event:kvm-exits
}

# old_sql NAME DATABASE: what 0.1.0 printed as a schema, or the rows that it pushed of `stacks` and `daemon`.
old_sql() { sed -E "s/(EXISTS|AS|INTO|ovprof,) ovprof/\1 $2/g" "$tests/formats/1/fleet/$1.sql"; }

# changelog_sql DATABASE SUFFIX...
changelog_sql() {
	local suffix
	for suffix in "${@:2}"; do
		grep -o 'ALTER TABLE ovprof[^`]*' "$tests/../CHANGELOG.md" | sed -E "s/ovprof(\.[a-z]+)(.*)/$1\1$suffix\2;/"
	done
}

# upgrade_fleet node|cluster SUFFIX...
upgrade_fleet() {
	local name database=old_$1
	url=$(url_of "$database")
	on_servers "$1" old_sql "$1" "$database"
	{ echo 'SET insert_distributed_sync = 1;' && old_sql rows "$database"; } | run_sql 1
	for name in stacks daemon killed-stacks; do copy_real $name $name.db; done
	refuses 1 CHANGELOG.md ovprof push -i killed-stacks.db --host early "$url"
	refuses 1 CHANGELOG.md ovprof report -i "$url"
	create_fleet "$1" "$database"
	refuses 1 CHANGELOG.md ovprof push -i killed-stacks.db --host early "$url"
	on_servers "$1" changelog_sql "$database" "${@:2}"

	ovprof merge -o all.db stacks.db daemon.db
	agrees "$url" all.db report --format csv -g
	equal "$(json .complete -i "$url" label:role=old)" true
	printf '%s\n' 'event kvm-exits' 'domain web' '30 vmlinux!idle exit=hlt weight=9000' | make_recording new.db
	for name in stacks daemon killed-stacks new; do ovprof push -i $name.db "$url"; done
	ovprof merge -o all.db stacks.db daemon.db killed-stacks.db new.db
	agrees "$url" all.db report --format csv --by host,session,exit,symbol
}

@test "a node that 0.1.0 filled works after the changelog's steps, and counts nothing twice" {
	upgrade_fleet node ''
}

@test "so does a cluster" {
	need_real_servers
	upgrade_fleet cluster _local ''
}

@test "labels choose and group hosts" {
	equal "$(json '[.rows[] | "\(.host) \(.label)"] | sort | join(" ")' -i "$shared" --by host,label event:cpu-clock)" \
		"a role=web,zone=1 b role=db,zone=1"
	equal "$(json .rows -i "$shared" label:role=web label:zone=1)" "$(json .rows -i "$files/a.db")"
	equal "$(json .rows -i "$shared" label:role=web,role=db)" "$(json .rows -i "$shared")"
	equal "$(json .rows -i "$shared" 'label-exclude:role=w*')" "$(json .rows -i "$files/b.db")"
	refuses 1 "no sample" ovprof report -i "$shared" label:role=web label:zone=2
	refuses 2 "takes KEY=VALUE" ovprof push --label web "$shared"
	refuses 2 "gives role twice" ovprof push --label role=a,role=b "$shared"
}

@test "windows of whole seconds agree, and --by time adds up" {
	local start window
	# A fleet's time begins with its first sample, which may be a second later than the run's start.
	start=$(info '.runs | map(.start) | min | floor + 1' -i "$shared")
	window=$(date -ud "@$start" +%FT%TZ)..$(date -ud "@$((start + 1))" +%FT%TZ)
	agrees "$shared" "$files/both.db" report --format csv "time:$window"
	agrees "$shared" "$files/both.db" report --format csv "time-exclude:$window"
	equal "$(json '[.rows[].samples] | add' -i "$shared" -I 2s)" "$(json .samples -i "$shared")"
	equal "$(json '.rows[1] | "\(.time_ms) \(.samples)"' -i "$shared" --by time)" "1000 $(json .samples -i "$files/a.db" "time:$window")"
	refuses 1 "It holds whole seconds, from" ovprof report -i "$shared" time:2001-01-01..2001-01-02
	refuses 2 "multiple of 1s" ovprof report -i "$shared" -I 100
}

@test "exports and diffs take a URL" {
	agrees "$shared" "$files/both.db" export --format folded event:cpu-clock
	contains "$(<theirs)" "main;outer;mid;hot "
	ovprof export -i "$shared" -o fleet.pb.gz
	contains "$(go tool pprof -top -sample_index=cpu_clock_samples -nodefraction=0 fleet.pb.gz)" \
		"accounting for $(json .samples -i "$shared" event:cpu-clock),"
	equal "$(ovprof export -i "$shared" --format callgrind | grep ^summary)" "$(ovprof export -i "$files/both.db" --format callgrind | grep ^summary)"
	ovprof export -i "$shared" -o fleet.html event:cpu-clock
	start_browser "$BATS_TEST_TMPDIR"
	open_page fleet.html
	equal "$(shown_samples)" "$(json .samples -i "$shared" event:cpu-clock)"
	ovprof diff "$shared" -o change.html event:cpu-clock --old host:a --new host:b
	open_page change.html
	contains "$(js "page.flame.drawn.map((box) => box.frame.fn.name).join(' ')")" "main"
	ovprof diff "$files/a.db" "$files/b.db" --format csv event:cpu-clock | sort >ours
	grep -q heavy ours
	ovprof diff "$shared" --format csv event:cpu-clock --old host:a --new host:b | sort | diff ours -
	ovprof diff "$files/a.db" "$shared" --format csv event:cpu-clock --new host:b | sort | diff ours -
}

@test "the server does the grouping, over both shards" {
	local i
	need_real_servers
	create_fleet cluster spread
	for i in {1..24}; do
		cp "$files/lossy.db" copy.db
		sqlite3 copy.db "UPDATE recording SET uuid = 'copy $i'"
		ovprof push -q -i copy.db --host "h$i" "$url"
	done
	holds "$(ask 1 'SELECT count() FROM spread.samples_local') > 0 && $(ask 2 'SELECT count() FROM spread.samples_local') > 0"
	equal "$(json '"\(.samples) \(.lost)"' -i "$url")" "$(info '"\(24 * .samples) \(24 * .lost)"' -i copy.db)"
	holds "$(info .lost -i copy.db) > 0"
	# One row comes back: the event's name and three sums, after the catalogue.
	port=$(free_ports 1)
	background socat -R answers "TCP-LISTEN:$port,bind=127.0.0.1" "TCP:127.0.0.1:$(<"$servers/1/http")"
	wait_until ovprof report --by event -i "http://127.0.0.1:$port?database=spread"
	grep -aq cpu-clock answers
	equal "$(grep -ac hot answers)" 0
}

@test "a second push, a copy and two at once count nothing twice" {
	create_fleet node twice
	cp "$files/b.db" copy.db
	background ovprof push -i "$files/b.db" "$url"
	ovprof push -i copy.db "$url"
	wait "$pid"
	run -0 ovprof push -i copy.db "$url"
	contains "$output" "0 samples pushed"
	agrees "$url" copy.db report --format csv
	# Whatever the client knows, rows that come twice count once.
	ask 1 'INSERT INTO twice.parts SELECT * FROM twice.parts'
	agrees "$url" copy.db report --format csv
	equal "$(ovprof report -i "$url" | sed -n 's/.* \([0-9,]*\) samples.*/\1/p' | tr -d ,)" "$(info .samples -i copy.db)"
}

@test "a server that is killed mid-push loses nothing, and the retry counts nothing twice" {
	local victim code
	need_real_servers
	create_fleet cluster killed
	for victim in 1 2; do
		cp "$files/b.db" $victim.db
		sqlite3 $victim.db "UPDATE recording SET uuid = '$victim'"
		port=$(free_ports 1)
		background socat "TCP-LISTEN:$port,bind=127.0.0.1,fork" "EXEC:$tests/fleet/relay $(<"$servers/1/http")"
		wait_until ovprof push -q -i "$files/a.db" "$url"
		wait_until ovprof info -i "http://127.0.0.1:$port?database=killed"
		background ovprof push -i $victim.db "http://127.0.0.1:$port?database=killed"
		wait_until test -e held
		holds "$(ask 1 'SELECT sum(samples) FROM killed.samples') > $(json .samples -i "$url")"
		kill_server $victim
		touch go
		code=0
		wait "$pid" || code=$?
		# A part goes to one shard, which need not be the dead one.
		((code == 1 || (victim == 2 && code == 0)))
		refuses 1 "it is safe to push again" ovprof push -i $victim.db "$url"
		start_server $victim
		wait_until ovprof push -i $victim.db "$url"
		equal "$(json .samples -i "$url")" "$(($(info .samples -i "$files/a.db") + victim * $(info .samples -i $victim.db)))"
		rm held go
	done
	agrees "$url" "$files/a.db" report --format csv host:a
	equal "$(samples_of hot -i "$url")" "$((2 * $(samples_of hot -i 1.db)))"
}

has_pushed() { (($(json '.samples // 0' -i "$url") > $1)); }

@test "--every follows the daemon, and waits out a server that is down" {
	local before
	create_fleet node follows
	export OVPROF_SESSION_DIR=$PWD/session
	background "$files/split" 600000
	ovprof start -e cpu-clock -p "$pid"
	started+=("$(ovprof status | sed -n 's/^pid: *//p')")
	background sh -c 'exec ovprof push --every 200ms "$0" 2>said' "$url"
	wait_until has_pushed 0
	before=$(json .samples -i "$url")
	kill_server 1
	wait_until grep -q "the samples stay in their file" said
	ovprof dump
	start_server 1
	wait_until has_pushed "$before"
	ovprof shutdown
	kill "$pid"
	wait "$pid"
	contains "$(<said)" "pushing works again"
	agrees "$url" @daemon report --format csv
}

@test "nothing counts twice as the daemon drops its old samples" {
	local start
	create_fleet node trimmed
	export OVPROF_SESSION_DIR=$PWD/session
	background "$files/split" 600000
	ovprof start -e cpu-clock -p "$pid" --max-age 3s 3>&-
	started+=("$(ovprof status | sed -n 's/^pid: *//p')")
	background ovprof push --every 200ms "$url"
	has_dropped() { (($(sqlite3 -readonly session/ovprof.db 'SELECT min(id) FROM segments') > 2)); }
	wait_until has_dropped
	ovprof shutdown
	kill "$pid"
	wait "$pid"
	start=$(date -ud "@$(info '.runs[0].start | ceil' -i @daemon)" +%FT%TZ)
	agrees "$url" @daemon report --format csv "time:$start.."
	holds "$(json .samples -i "$url") > $(json .samples -i @daemon)"
}

# expire FILE: the daemon's age limit deletes all that is more than an hour old.
expire() {
	ovprof start --session-dir "$(dirname "$1")" --paused --max-age 1h -p $$ 3>&-
	ovprof shutdown --session-dir "$(dirname "$1")"
}

began=$(($(date +%s) - 7300))

# make_session DIRECTORY SEGMENTS: the first three are two hours old, and segment N has 100 N samples.
make_session() {
	local n
	install -dm 700 "$1"
	{
		echo "run start=$((began - 1800000000))s"
		for n in $(seq "$2"); do printf '%s\n' "at $((n < 4 ? n : 7200 + n))s" "${n}00 f$n" segment; done
	} | make_recording "$1/ovprof.db"
	sqlite3 "$1/ovprof.db" "UPDATE recording SET uuid = 'same'"
}

totals() { json '"\(.samples) \(.lost) \(.complete)"' -i "$url" "$@"; }

@test "samples that are deleted before they are pushed count as lost, once" {
	create_fleet node missed
	make_session session 1
	ovprof push -i session/ovprof.db "$url"
	make_session session 4
	expire session/ovprof.db
	run -0 ovprof push -i session/ovprof.db "$url"
	contains "$output" "500 samples"
	equal "$(totals)" "500 500 true"
	ovprof push -i session/ovprof.db "$url"
	equal "$(totals)" "500 500 true"
	# A fleet that has never heard of the recording has missed nothing.
	create_fleet node late
	ovprof push -i session/ovprof.db "$url"
	equal "$(totals)" "400 0 true"
}

@test "so do those that a running push has seen, if the server is down from the start" {
	local pusher
	create_fleet node waited
	make_session session 4
	kill_server 1
	background sh -c 'exec ovprof push -i session/ovprof.db --every 200ms "$0" 2>said' "$url"
	pusher=$pid
	wait_until grep -q "the samples stay in their file" said
	expire session/ovprof.db
	sleep 0.5
	start_server 1
	wait_until grep -q "count as lost" said
	kill "$pusher"
	wait "$pusher"
	equal "$(totals)" "400 600 true"
}

@test "losses, gaps and killed runs belong to their hosts and times" {
	create_fleet cluster states
	printf '%s\n' 'run host=a' '1000 main' 'run host=a start=3s' '1000 main' | make_recording a.db
	printf '%s\n' 'run host=b complete=no' '500 main' 'lost 7' 'run host=b start=2m' '500 main' | make_recording b.db
	ovprof push -i a.db --label role=web "$url"
	ovprof push -i b.db --label role=db "$url"
	equal "$(totals), $(totals host:a), $(totals host:b), $(totals time:1m..)" "3000 7 false, 2000 0 true, 1000 7 false, 500 0 true"
	equal "$(totals label:role=web), $(totals label:role=db)" "2000 0 true, 1000 7 false"
	equal "$(json .unsampled_ns -i "$url" host:a)" 2000000000
	refuses 1 "did not end cleanly" ovprof diff --fail-above 5 "$url" --old host:a --new host:b
	ovprof diff --fail-above 5 "$url" --old host:a --new label:role=web
}

@test "a wall-clock recording keeps its states, stacks and times" {
	need_kernel_samples
	create_fleet node waits
	compile waits waits.c
	ovprof record -q -e wall-clock -F 499 ./waits mix 100 >/dev/null
	ovprof push "$url"
	agrees "$url" ovprof.db report --format csv --by state,thread
	agrees "$url" ovprof.db export --format folded state:sleeping
}

@test "rows that the server has lost count as lost, and rows that it has twice are refused" {
	create_fleet node lagging
	printf '%s\n' 'run host=a' '300 parse' '200 print' | make_recording a.db
	printf '%s\n' 'run host=b' '700 solve' | make_recording b.db
	ovprof push -i a.db "$url"
	ovprof push -i b.db "$url"
	ask 1 'CREATE TABLE lagging.saved AS lagging.samples'
	ask 1 'INSERT INTO lagging.saved SELECT * FROM lagging.samples'
	ask 1 'TRUNCATE TABLE lagging.samples'
	ask 1 "INSERT INTO lagging.samples SELECT * FROM lagging.saved WHERE symbol != 'parse'"
	equal "$(totals), $(totals host:b)" "900 300 false, 700 0 true"
	contains "$(ovprof report -i "$url" 2>&1)" "lacks 300 samples"
	ask 1 "INSERT INTO lagging.samples SELECT * FROM lagging.saved WHERE symbol = 'parse'"
	equal "$(totals)" "1200 0 true"
	ask 1 "INSERT INTO lagging.samples SELECT * FROM lagging.saved WHERE symbol = 'solve'"
	refuses 1 "has some rows twice" ovprof report -i "$url"
}

@test "a merge and its sources count once, in any order" {
	local order file
	printf '%s\n' 'run host=host target="the whole system"' 'at 59s' '1000 main' 'lost 5' 'domain web' '2000 ? vcpu=0' | make_recording host.db
	printf '%s\n' 'run host=web start=30s target="the whole system"' '1500 serve' 'lost 2' | make_recording web.db
	ovprof merge -o merged.db --shift 30s host.db web=web.db
	for order in 'host web merged' 'merged web host'; do
		create_fleet node "from_${order%% *}"
		for file in $order; do ovprof push -i "$file.db" "$url"; done
		equal "$(totals)" "3000 7 true"
		equal "$(samples_of serve -i "$url")" 1500
	done
	ovprof push -i "$files/a.db" "$url"
	ovprof push -i "$files/both.db" "$url"
	equal "$(json .samples -i "$url")" "$((3000 + $(info .samples -i "$files/both.db")))"
}

@test "stripped functions of different builds stay apart" {
	local build
	create_fleet node builds
	for build in a b; do
		printf '%s\n' "run host=$build" "image /bin/app build-id=$build$build$build$build" 'function app+0x1000 unnamed=stripped' \
			'100 main;app+0x1000' | make_recording $build.db
	done
	ovprof push -i a.db "$url"
	equal "$(top_symbol -i "$url") $(top_symbol -i "$url" app+0x1000)" "app+0x1000 app+0x1000"
	agrees "$url" a.db report -g --format csv
	ovprof push -i b.db "$url"
	equal "$(json '[.rows[].symbol] | @csv' -i "$url" app+0x1000)" '"app+0x1000 [build aaaa]","app+0x1000 [build bbbb]"'
	sqlite3 b.db "UPDATE runs SET host = 'a', boot_id = 'a', start_clock = 5"
	ovprof merge a.db b.db
	agrees "$url" ovprof.db report -g --format csv
}

@test "credentials come from the environment or a file, and are never shown" {
	need_real_servers
	create_fleet node guarded
	printf '\xef\xbb\xbf\r\n writer : s3:cr3t\r\n' >credentials
	ovprof push -i "$files/a.db" --credentials credentials "$url"
	printf 'odd:\xc2\xa0a\xc2\xa0 b\xc2\xa0\n' >no-break-spaces
	equal "$(info .samples -i "$url" --credentials no-break-spaces)" "$(info .samples -i "$files/a.db")"
	iconv -f UTF-8 -t UTF-16 credentials >wide
	refuses 1 "Save the file as UTF-8" ovprof report -i "$url" --credentials wide
	CLICKHOUSE_USER=writer CLICKHOUSE_PASSWORD=s3:cr3t agrees "$url" "$files/a.db" report --format csv
	CLICKHOUSE_USER=reader agrees "$url" "$files/a.db" report --format csv heavy
	CLICKHOUSE_USER=reader refuses 1 "a user who has that permission" ovprof push -i "$files/b.db" "$url"
	CLICKHOUSE_USER=writer CLICKHOUSE_PASSWORD=wr0ng refuses 1 "does not accept the credentials" ovprof report -i "$url"
	lacks "$stderr" wr0ng
	refuses 1 "a file with one line" ovprof push --credentials writer:s3cr3t "$url"
	lacks "$stderr" s3cr3t
	for verb in push 'report -i' 'diff -i' 'diff --old cpu:0'; do
		# shellcheck disable=SC2086
		run -2 ovprof $verb "${url/127/writer:s3cr3t@127}"
		lacks "$output" s3cr3t
	done
}

@test "the manual's SQL gives the report's sums" {
	equal "$(ask 1 "$(sed -n '/^```sql/,/^```$/ { /```/d; s/ovprof\./shared./; p }' "$tests/../docs/fleet.md")" | head -n 1)" \
		"$(json '.rows[0] | [.host, .event, .symbol, .weight] | @tsv' -i "$shared" --by host,symbol event:cpu-clock)"
}

@test "TLS is verified" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -days 2 \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem 2>/dev/null
	port=$(free_ports 1)
	background socat "OPENSSL-LISTEN:$port,bind=127.0.0.1,fork,cert=ca.pem,key=key.pem,verify=0" "TCP:127.0.0.1:$(<"$servers/1/http")" 2>/dev/null
	url="https://127.0.0.1:$port?database=shared"
	wait_until ovprof info -i "$url" --ca-file ca.pem
	agrees "$url" "$files/both.db" report --format csv --ca-file ca.pem
	refuses 1 "--ca-file" ovprof push -i "$files/a.db" "$url"
	refuses 1 "cannot reach" ovprof report -i "${url/127.0.0.1/localhost}" --ca-file ca.pem
}

@test "what a fleet cannot answer is refused, with the remedy" {
	refuses 1 "ovprof push --schema node" ovprof report -i "${shared%=*}=absent"
	create_fleet node empty
	refuses 1 "holds no samples yet" ovprof report -i "$url"
	refuses 1 "HTTP port" ovprof report -i "http://127.0.0.1:$(free_ports 1)"
	refuses 2 "read the recording on its host" ovprof report -i "$shared" --by line
	refuses 2 "read the recording on its host" ovprof annotate -i "$shared"
	refuses 2 "read the recording on its host" ovprof export -i "$shared" --format samples
	refuses 2 "when they were pushed" ovprof report -i "$shared" --no-inline
	refuses 2 "not an HTTP URL" ovprof push file:///etc/passwd
	refuses 2 "needs one URL" ovprof push "$files/a.db"
	refuses 2 "takes node or cluster" ovprof push --schema both
}
