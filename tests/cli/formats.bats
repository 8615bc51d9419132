#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq
# The promise that old recordings open whole. Each directory of tests/formats has one, made up, with
# every kind of record, and what its own release said of it. They never change. Advice is left
# out of them, as its wording may. Where a release's answer was wrong, `corrected/` has the right one.
# Those in `real/` were recorded by that release's own programs.

load ../lib
load ../formats/lib

# Fields may be added, but none may go or change.
still_has='def has_all($old): if ($old | type) == "object" then . as $new | $old | to_entries | all(. as $e | ($new | has($e.key)) and ($new[$e.key] | has_all($e.value)))
	elif ($old | type) == "array" then length == ($old | length) and ([., $old] | transpose | all(. as [$a, $b] | $a | has_all($b)))
	else . == $old end; has_all($old)'

# says_the_same DIRECTORY RECORDING [QUESTIONS]: a line of `questions` is a file, and the command that made it.
says_the_same() {
	local name command expected
	while read -r name command; do
		RECORDING=$2 sh -c "$command" >answer
		expected=$1/corrected/$name
		[[ -e $expected ]] || expected=$1/$name
		if [[ $name == *.json* ]]; then
			jq -se --slurpfile old "$expected" "$still_has" answer
		else
			diff "$expected" answer
		fi
	done <"${3:-$1/questions}"
}

# Format 1's answers date from before reports scaled up multiplexed weights, so its copy has no multiplexing.
copy_recording() {
	install -m 600 "$1/recording" "$2"
	[[ $1 != */1/ ]] || sqlite3 "$2" 'UPDATE counts SET value = value * enabled / running, running = enabled'
}

@test "a recording of each format gives the reports that it gave" {
	local directory
	for directory in "$tests"/formats/*/; do
		copy_recording "$directory" old.db
		cp old.db before.db
		says_the_same "$directory" old.db
		cmp before.db old.db
	done
}

@test "its multiplexed event is scaled up" {
	local directory
	for directory in "$tests"/formats/*/; do
		install -m 600 "$directory/recording" old.db
		holds "abs($(info '.events[0].weight' -i old.db) - $(sqlite3 old.db "SELECT sum(t.weight * coalesce(1.0 * enabled / running, 1))
			FROM totals t JOIN events e ON e.id = t.event LEFT JOIN counts c ON c.event = e.id WHERE e.name = 'cycles'")) < 50"
		equal "$(info '.events[0].counted_percent' -i old.db)" 66.67
		cmp "$directory/recording" old.db
	done
}

# These tables exist only once they have rows.
always_there="tbl_name NOT IN ('code', 'cpu_times', 'deleted_segments', 'origins')"

columns_of() {
	sqlite3 "$1" "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c WHERE $always_there ORDER BY 1, 2;
		SELECT m.name, c.* FROM sqlite_master m, pragma_index_info(m.name) c WHERE $always_there ORDER BY 1, 2"
}

schema_of() { sqlite3 "$1" "SELECT sql FROM sqlite_master WHERE ${2:-1} ORDER BY name"; }

@test "it can be merged, and a daemon can add to it" {
	local directory
	for directory in "$tests"/formats/*/; do
		mkdir -pm 700 session
		copy_recording "$directory" session/ovprof.db
		record -o new.db true
		ovprof merge -o merged.db session/ovprof.db new.db
		equal "$(json .rows -i merged.db session:before)" "$(json .rows -i session/ovprof.db session:before)"
		ovprof start --session-dir session -e cpu-clock -p $$ 3>&-
		ovprof shutdown --session-dir session
		equal "$(info '.runs | length' -i session/ovprof.db)" "$(jq '.runs | length + 1' "$directory/info.json")"
		equal "$(columns_of session/ovprof.db)" "$(columns_of new.db)"
		equal "$(info .format -i session/ovprof.db)" "$(info .format -i new.db)"
		ovprof report -i session/ovprof.db --format csv --by address event-exclude:cpu-clock | diff "$directory/addresses.csv" -
	done
}

@test "the format that is written has such a recording" {
	local directory
	record true
	directory=$tests/formats/$(info .format)
	cp "$directory/recording" old.db
	equal "$(schema_of ovprof.db)" "$(schema_of old.db "$always_there")"
	"$directory/generate" "$build" new.db
	equal "$(schema_of new.db)" "$(schema_of old.db)"
	says_the_same "$directory" new.db
}

@test "what 0.1.0 recorded, whole or killed, gives the reports that it gave, and stays as it is" {
	local directory
	for directory in "$real"/*/; do
		copy_real "$(basename "$directory")" old.db
		says_the_same "$directory" old.db "$real/questions"
		cmp "$directory/recording" old.db
		[[ ! -e $directory/recording-wal ]] || cmp "$directory/recording-wal" old.db-wal
	done
}

@test "those recordings merge with a new one" {
	local name
	make_recording new.db <<<'7 main;fresh'
	for name in flat stacks import killed-flat killed-stacks killed-daemon; do
		copy_real $name $name.db
		cat "$real/$name/stacks.folded"
	done >parts
	ovprof merge -o merged.db flat.db stacks.db import.db killed-*.db new.db
	equal "$(json .samples -i merged.db)" "$(awk '{ all += $NF } END { print all + 7 }' parts)"
	equal "$(ovprof export --format folded -i merged.db event:cpu-clock:u | sort)" \
		"$(awk '{ sums[$1] += $2 } END { for (stack in sums) print stack, sums[stack] }' parts | sort)"
	cmp "$real/killed-daemon/recording" killed-daemon.db
}

# dies_at CALL N: whether a daemon that starts is killed at its Nth such system call. If not, it is
# killed when it opens its socket, which is after the migration.
dies_at() {
	run -137 strace -o trace -e "trace=$1,bind" -e "inject=$1:signal=KILL:when=$2" -e inject=bind:signal=KILL \
		ovprofd --session-dir session -e cpu-clock -p $$
	! grep -q ^bind trace
}

has_old_stacks() { ovprof export --format folded -i session/ovprof.db event:cpu-clock:u | diff "$real/$1/stacks.folded" -; }

# A release kills it at every write, and otherwise one in eight will do.
@test "a daemon that is killed while it migrates loses nothing, and the next one goes on" {
	local name call n step formats
	strace -o trace true || skip "may not trace"
	record -o new.db true
	mkdir -m 700 session
	for name in daemon killed-daemon; do
		formats=()
		for call in pwrite64 ${OVPROF_KILLS:+fdatasync fsync ftruncate unlink}; do
			step=$((${OVPROF_KILLS:-0} ? 1 : 8))
			for ((n = 1; ; n += step)); do
				copy_real $name session/ovprof.db
				dies_at "$call" $n || step=0
				has_old_stacks $name
				formats[$(info .format -i session/ovprof.db)]=seen
				ovprof start --session-dir session --paused -e cpu-clock -p $$ 3>&-
				ovprof shutdown --session-dir session
				has_old_stacks $name
				equal "$(sqlite3 session/ovprof.db 'PRAGMA integrity_check')" ok
				equal "$(columns_of session/ovprof.db)" "$(columns_of new.db)"
				((step)) || break
			done
		done
		equal "${!formats[*]}" "1 2"
	done
}
