# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # run reads missed
# Measuring and printing, for the parts of the benchmark. A figure is the median of its rounds.

declare -A figures
missed=0

calc() { awk "BEGIN { printf \"%.6g\", ($1) }"; }
wait_until() { until "$@" &>/dev/null; do sleep 0.05; done; }

# keep NAME VALUE: adds a round's figure.
keep() { figures[$1]+="$2 "; }
last() { awk '{ print $NF }' <<<"${figures[$1]}"; }
median() { xargs -n 1 <<<"${figures[$1]}" | sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }
spread() { xargs -n 1 <<<"${figures[$1]}" | sort -g | awk 'NR == 1 { low = $1 } END { print $1 - low }'; }

# measure NAME COMMAND...: keeps NAME.cpu, in seconds, and NAME.mib. Bash's clock has the finer grain.
measure() {
	local name=$1 TIMEFORMAT='%3U + %3S'
	shift
	{ time /usr/bin/time -o rss -f %M "$@" >"$name.out" 2>"$name.err"; } 2>seconds ||
		{ cat "$name.err" >&2 && exit 1; }
	keep "$name.cpu" "$(calc "$(<seconds)")"
	keep "$name.mib" "$(calc "$(tail -n 1 rss) / 1024")"
}

info() { ovprof info -i "$1" --format json | jq "$2"; }

# attach NAME SECONDS RECORDER...: to the job, so that the recorder's cost stands alone. $job_name may name another.
# shellcheck disable=SC2154 # here
attach() {
	local name=$1 length=$2 job
	shift 2
	rm -f "$name" go
	mkfifo go
	# It waits, as a child that is already running would not be followed.
	{ read -r _ <go && exec "$here/${job_name:-job}"; } &
	job=$!
	measure "$name" "$@" -e cpu-clock -o "$name" -p "$job" -- sh -c "echo >go; exec sleep $length"
	kill "$job"
	wait "$job" || true
}

# count NAME: keeps NAME.samples and NAME.lost. ovprof reads perf's file too; same_work checks that.
count() {
	local file=$1
	[[ $1 != perf* ]] || { ovprof import -q -o "$1.db" "$1" 2>/dev/null && file=$1.db; }
	keep "$1.samples" "$(info "$file" .samples)"
	keep "$1.lost" "$(info "$file" .lost)"
}

# record NAME SECONDS RECORDER...: also keeps NAME.us and NAME.bytes, each for one sample.
record() {
	echo "recording with $1 for $2 s" >&2
	attach "$@"
	count "$1"
	keep "$1.us" "$(calc "$(last "$1.cpu") * 1e6 / $(last "$1.samples")")"
	keep "$1.bytes" "$(calc "$(stat -c %s "$1") / $(last "$1.samples")")"
}

# line LABEL A B C [RATIO NOTE]
line() {
	awk -v label="$1" -v a="$2" -v b="$3" -v c="$4" -v ratio="${5:-}" -v note="${6:-}" '
		function show(x) { return x !~ /^[-0-9]*[0-9]/ || x ~ /[a-df-z]/ ? x : sprintf(x + 0 >= 100 ? "%.0f" : "%.3g", x) }
		BEGIN { printf "%-34s %8s %8s %8s %7s  %s\n", label, show(a), show(b), show(c),
			ratio == "" || ratio == "ratio" ? ratio : show(ratio) "x", note }' | sed 's/ *$//'
}

heading() { echo && line "$1" "${2:-perf}" "${3:-perf -z}" "${4:-ovprof}" ratio target; }

# row LABEL A B C RATIO CONDITION TARGET: the condition is of r, the ratio.
row() {
	local verdict=met
	awk -v r="$(calc "$5")" "BEGIN { exit !($6) }" || { verdict=MISSED && missed=1; }
	line "${@:1:4}" "$(calc "$5")" "$7: $verdict"
}

# check WHAT CONDITION: that the two sides did the same work, without which no ratio means anything.
check() {
	awk "BEGIN { exit !($2) }" || { echo "Not comparable: $1 ($2)" && missed=1; }
}
