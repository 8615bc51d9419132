#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# ovprof sql, on constructed recordings, and against the reports.

load ../lib
load ../exports

# The rows on one line, without the header.
sql() { ovprof sql --format csv "$@" | tail -n +2 | paste -sd ' '; }

use_segments() {
	make_recording <<-'END'
		process server pid=10
		1000 main;parse;lex cpu=0
		1000 main;parse;malloc cpu=1
		segment
		thread worker tid=11
		1000 run;malloc truncated=stack-size
		segment
		at 10s
		500 main;recurse;recurse;?
	END
}

@test "a note names the events that samples lacks" {
	make_recording <<<$'event cycles\nevent misses period=0\n10 work readings=misses:5'
	run --separate-stderr -0 ovprof sql 'SELECT DISTINCT event FROM samples'
	lacks "$output" misses
	contains "$stderr" "misses was counted and not sampled"
	lacks "$stderr" cycles
}

@test "samples has every sample, with the values of the reports" {
	use_segments
	equal "$(sql 'SELECT count(*), count(DISTINCT id), min(id), max(id), sum(weight) FROM samples')" 3500,3500,1,3500,3500000000
	equal "$(sql 'SELECT time, unix_time, weight, event, domain, mode, process, pid, thread, tid, cpu, image, symbol, line, truncated FROM samples WHERE id = 1002')" \
		1.001,1800000001.001,1000000,cpu-clock,host,user,server,10,server,10,1,/bin/server,malloc,,
	equal "$(sql 'SELECT symbol IS NULL, truncated, count(*) FROM samples GROUP BY 1, 2')" "0,,2000 0,stack-size,1000 1,,500"
	equal "$(sql 'SELECT count(*), sum(weight), tid, symbol, address FROM samples GROUP BY 3, 4, 5 ORDER BY 3, 4')" \
		"$(json '.rows | sort_by(.tid, .symbol) | map([.samples, .weight, .tid, .symbol // "", .address] | join(",")) | join(" ")' --by tid,address)"
}

@test "--help names every column" {
	use_segments
	words=" $(ovprof sql --help | tr -sc a-z_ ' ') "
	for column in $(sql "SELECT name FROM pragma_table_info('frames')"); do
		contains "$words" " $column "
	done
}

@test "frames has every frame, and joins in either direction" {
	use_segments
	equal "$(sql 'SELECT depth, symbol, inlined FROM frames WHERE sample = 3001')" "0,,0 1,recurse,0 2,recurse,0 3,main,0"
	equal "$(sql "SELECT count(*), count(DISTINCT sample) FROM frames WHERE symbol = 'recurse'")" 1000,500
	for join in 'samples s CROSS JOIN frames f' 'frames f CROSS JOIN samples s'; do
		equal "$(sql "SELECT f.symbol, s.thread, count(*) FROM $join ON f.sample = s.id WHERE s.symbol = 'malloc' AND depth = 1 GROUP BY 1, 2")" \
			"parse,server,1000 run,worker,1000"
	done
	equal "$(sql 'SELECT count(*) FROM frames WHERE sample = 7 OR time < 0.01 OR sample = 2001')" 32
}

@test "frames has inlined functions and the lines of calls" {
	use_inlined_chain
	equal "$(sql "SELECT count(*) FROM samples WHERE line LIKE '%chain.c:24'")" "$hot_samples"
	query="SELECT symbol, inlined, substr(line, -10) FROM frames
		WHERE sample = (SELECT id FROM samples WHERE line LIKE '%chain.c:24') AND symbol IN ('hot', 'mid', 'outer')"
	equal "$(sql "$query")" "hot,1,chain.c:24 mid,1,chain.c:29 outer,0,chain.c:35"
	equal "$(sql --no-inline "$query")" "outer,0,chain.c:35"
}

@test "the manual's examples give the right answers" {
	example() { awk -v wanted="$1" '/^```/ { within = $0 == "```sql" && ++seen == wanted; next } within' "$tests/../docs/sql.md"; }
	use_segments
	equal "$(sql "$(example 1)")" ,2000000000
	equal "$(sql "$(example 2)")" malloc,1000
	use_waits
	equal "$(sql "$(example 3)")" 0,server,7.0
}

@test "a condition on times or ids selects the same rows as it would without the short cut" {
	use_segments
	for condition in 'time > 0.999' 'time >= 0.999' 'time < 2' 'time <= 2' 'time = 2.999' "time BETWEEN '1.5' AND 10.1" 'time > NULL' "time < 'x'" \
		'unix_time >= 1800000002.999' 'time < 1e999' 'id > 1999.5' 'id < -1' 'id >= 1e30' 'id IN (3500, 1, 2001, 2000, 9999)'; do
		# SQLite does not pass a condition within IS TRUE on to the table.
		equal "$(sql "SELECT a = b FROM (SELECT count(*) || ' ' || total(id) AS a FROM samples WHERE $condition),
			(SELECT count(*) || ' ' || total(id) AS b FROM samples WHERE ($condition) IS TRUE)")" 1
	done
	equal "$(sql 'SELECT count(*) FROM samples WHERE time >= 1.5 AND time < 10.1')" "$(json .samples time:1.5s..10.1s)"
}

@test "a time range does not read the rest, and damage within it is an error" {
	use_segments
	sqlite3 ovprof.db "UPDATE chunks SET data = x'00ff' WHERE segment = 2"
	equal "$(sql 'SELECT count(*) FROM samples WHERE time < 1.5')" 1500
	equal "$(sql 'SELECT count(*) FROM frames WHERE time > 5')" 2000
	refuses 1 damaged ovprof sql 'SELECT count(*) FROM samples'
	run -1 --separate-stderr ovprof sql --format json 'SELECT id FROM samples'
	contains "$stderr" damaged
	run ! jq empty <<<"$output"
}

@test "ids do not depend on a filter, or on how a large segment is divided" {
	printf '%s\n' '150000 main;first every=10us' '150000 main;second every=10us' | make_recording
	equal "$(sql 'SELECT count(*), min(id), max(id), sum(id = round(time * 1e5) + 1) FROM samples' second)" 150000,150001,300000,150000
	equal "$(sql 'SELECT symbol FROM frames WHERE sample IN (150000, 300000) AND depth = 0' stack:main)" "first second"
	refuses 1 "Did you mean second?" ovprof sql 'SELECT count(*) FROM samples' secnod
}

@test "a query reads more samples than are kept in memory, while it holds on to an early one" {
	printf '%s\n' '5000000 f' '3000000 g' | make_recording ovprof.db
	equal "$(sql "SELECT a.symbol, (SELECT sum(b.symbol = a.symbol) FROM samples b) FROM samples a WHERE a.id IN (1, 8000000)" | xargs)" \
		"f,5000000 g,3000000"
}

@test "nothing but a query runs" {
	use_segments
	cp ovprof.db before.db
	for statement in "ATTACH 'new.db' AS new" "ATTACH 'before.db' AS old" "VACUUM INTO 'new.db'" VACUUM 'DELETE FROM chunks' 'DROP TABLE runs' \
		'CREATE TEMP TABLE t (x)' 'WITH t AS (SELECT 1) INSERT INTO notes SELECT 1, 1 RETURNING 1' COMMIT REINDEX ANALYZE \
		'PRAGMA query_only = OFF' 'PRAGMA journal_mode = WAL' 'SELECT * FROM pragma_optimize' "SELECT load_extension('./new')"; do
		refuses 2 "sql only reads" ovprof sql "$statement"
	done
	refuses 2 "one statement at a time" ovprof sql "SELECT 1; VACUUM INTO 'new.db'"
	cmp ovprof.db before.db
	equal "$(echo ./*.db*)" "./before.db ./ovprof.db"
}

@test "the file's tables are there, and its own SQL never runs" {
	use_segments
	sqlite3 ovprof.db 'DROP VIEW hotspots; CREATE VIEW hotspots AS SELECT 1 AS samples; CREATE TABLE samples (x); CREATE VIEW trap AS SELECT 1'
	equal "$(sql 'SELECT (SELECT sum(samples) FROM hotspots), (SELECT sum(samples) FROM hotspots_by_cpu), count(*), unit FROM samples JOIN events ON name = event')" 3500,3500,3500,ns
	refuses 2 prohibited ovprof sql 'SELECT * FROM trap'
}

@test "each format keeps names as text and numbers as numbers, and reports losses" {
	use_awkward_names
	query="SELECT symbol, -count(*) AS n, NULL AS none, '=1' AS formula, x'00ff' AS bytes FROM samples WHERE id = 1"
	equal "$(sql "$query")" '(2) x\x0acalls=1 \x1b,-1,,'"'=1,00ff"
	equal "$(ovprof sql --format json "$query" | jq -c '.rows[]')" '{"symbol":"(2) x\ncalls=1 \u001b","n":-1,"none":null,"formula":"=1","bytes":"00ff"}'
	equal "$(ovprof sql "$query" | tail -n 1)" '(2) x\x0acalls=1 \x1b  -1        =1       00ff'
	printf '%s\n' '10 main' 'lost 7' | make_recording
	contains "$(ovprof sql 'SELECT 1' 2>&1)" "7 lost"
	equal "$(ovprof sql --format json 'SELECT 1e999 AS x WHERE 1' | jq -c '[.lost, .rows]')" '[7,[{"x":"Inf"}]]'
}

@test "mistakes are explained" {
	make_recording </dev/null
	equal "$(sql 'SELECT count(*) FROM frames; -- none')" 0
	refuses 2 "needs a query" ovprof sql
	refuses 2 "the query is empty" ovprof sql ' ; '
	refuses 2 "no such column: function" ovprof sql 'SELECT function FROM samples'
	refuses 2 "belongs to 'ovprof export'" ovprof sql --format pprof 'SELECT 1'
	refuses 2 "does not read a fleet" ovprof sql -i http://127.0.0.1:1 'SELECT 1'
}
