#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq
# The promise that old recordings open whole. Each directory of tests/formats has one, made up, with
# every kind of record, and what its own release said of it. They never change. Advice is left
# out of them, as its wording may. Where a release's answer was wrong, `corrected/` has the right one.

load ../lib

# Fields may be added, but none may go or change.
still_has='def has_all($old): if ($old | type) == "object" then . as $new | $old | to_entries | all(. as $e | ($new | has($e.key)) and ($new[$e.key] | has_all($e.value)))
	elif ($old | type) == "array" then length == ($old | length) and ([., $old] | transpose | all(. as [$a, $b] | $a | has_all($b)))
	else . == $old end; has_all($old)'

# says_the_same DIRECTORY RECORDING: a line of its `questions` is a file, and the command that made it.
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
	done <"$1/questions"
}

# The answers date from before reports scaled up multiplexed weights, so the copy has no multiplexing.
copy_recording() {
	install -m 600 "$1/recording" "$2"
	sqlite3 "$2" 'UPDATE counts SET value = value * enabled / running, running = enabled'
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

columns_of() { sqlite3 "$1" 'SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY 1, 2'; }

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
	record true
	[[ -f $tests/formats/$(info .format)/recording ]]
	cp "$tests/formats/$(info .format)/recording" old.db
	equal "$(sqlite3 ovprof.db .schema)" "$(sqlite3 old.db .schema)"
}
