# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see run
# ovprof against itself, at ten times the size.

# grows LABEL NAME: the ratio is of growth in NAME-large over NAME-small to that of the data, $growth.
grows() {
	row "$1" "$(median "small-$2")" - "$(median "large-$2")" \
		"$(median "large-$2") / $(median "small-$2")" "r <= 1.1 * $growth" "$(printf '%.3gx' "$growth")"
}

# replay NAME SECONDS DEPTH: a stream from 256 CPUs. NAME.cpus is how many the busier thread can serve.
replay() {
	local samples sampling writing
	measure "$1" "$build/tests/tools/replay" "$1.db" "$(g++ -print-prog-name=cc1plus)" 256 "$2" "$3"
	read -r samples sampling writing <"$1.out"
	keep "$1.samples" "$samples"
	keep "$1.cpus" "$(calc "$samples / 1000 / ($sampling > $writing ? $sampling : $writing)")"
}

# replay_stacks NAME SECONDS NEW_FRAMES: 512 CPUs, each running the job. Keeps every figure that the tool prints.
replay_stacks() {
	local figure value
	measure "$1" "$build/tests/tools/replay_stacks" "$1.db" 512 "$2" "$3" "$here/job" 1
	while read -r figure value; do
		keep "$1.$figure" "$value"
	done <"$1.out"
	keep "$1.busiest" "$(awk '$1 == "lane" && $2 > most { most = $2 } END { print most }' "$1.out")"
	check "every sample of the replay is stored" "$(info "$1.db" .samples) == $(last "$1.written") && $(last "$1.lost") == 0"
}

# It takes minutes, so it has one round.
bench_large_machine() {
	local name
	echo "replaying 512 CPUs with real stacks" >&2
	replay_stacks short-512 12 2
	replay_stacks long-512 36 2
	heading "512 CPUs with -g, replayed" "12 s" - "36 s"
	for name in frequency written lost; do
		line "$name" "$(last "short-512.$name")" - "$(last "long-512.$name")"
	done
	for name in busiest:"busiest lane" store:"store and loader"; do
		row "${name#*:}, CPU s a second" "$(last "short-512.${name%%:*}")" - "$(last "long-512.${name%%:*}")" \
			"0.5 / $(last "long-512.${name%%:*}")" 'r >= 1' "half a core"
	done
	row "recorder without rings, MiB" "$(last short-512.growth)" - "$(last long-512.growth)" \
		"$(last long-512.growth) / $(last short-512.growth)" 'r < 1.25' "bounded"
	echo "Each lane, CPU s a second: ${figures[long-512.lane]}"
}

bench_scale() {
	local growth=10 round size
	echo "replaying 256 CPUs" >&2
	for ((round = 0; round < rounds; round++)); do
		replay small-pc 6 1
		replay large-pc 60 1
		replay deep 6 24
		for size in small large; do
			measure $size-report ovprof report -i $size-pc.db --limit all
			measure $size-scan ovprof report -i $size-pc.db --limit all --by cpu
		done
		measure window ovprof report -i large-pc.db --limit all --by cpu time:54s..
	done
	heading "256 CPUs at 1 kHz, replayed" small - large
	line samples "$(last small-pc.samples)" - "$(last large-pc.samples)"
	grows "recorder, CPU s" pc.cpu
	grows "recorder, MiB" pc.mib
	row "report by function, CPU s" "$(median small-report.cpu)" - "$(median large-report.cpu)" "1 / $(median large-report.cpu)" 'r > 1' "under 1 s"
	grows "report by CPU, CPU s" scan.cpu
	grows "report by CPU, MiB" scan.mib
	row "  of the last tenth, CPU s" - - "$(median window.cpu)" "$(median window.cpu) / $(median large-scan.cpu)" 'r < 0.2' "0.1x, to within double"
	line "CPUs that a daemon can serve" - - "$(median large-pc.cpus)"
	line "  with stacks by frame pointer" - - "$(median deep.cpus)"
	bench_large_machine
}

bench_many_stacks() {
	local growth round size
	record small-g $((seconds / 20)) ovprof record -F 20000 -g
	record large-g $((seconds / 2)) ovprof record -F 20000 -g
	growth=$(calc "$(last large-g.samples) / $(last small-g.samples)")
	for ((round = 0; round < rounds; round++)); do
		for size in small large; do
			measure $size-graph ovprof report -i $size-g -g --limit all
		done
		measure functions ovprof report -i large-g --limit all
	done
	heading "DWARF stacks, 20 kHz" small - large
	line samples "$(last small-g.samples)" - "$(last large-g.samples)"
	grows "recorder, CPU s" g.cpu
	grows "recorder, MiB" g.mib
	grows "call-graph report, CPU s" graph.cpu
	grows "call-graph report, MiB" graph.mib
	row "report by function, CPU s" - - "$(median functions.cpu)" "1 / $(median functions.cpu)" 'r > 1' "under 1 s"
	line "CPUs that a daemon can serve" - - "$(calc "1000 / $(last large-g.us)")"
	bench_page
}

# browser.bash needs these two, which the tests get from their lib.bash.
checked() { "$@"; }
has_value() { [[ -n $1 && $1 != null ]]; }

# The web page of the large recording.
bench_page() {
	local part opened
	# shellcheck source=tests/browser.bash
	source "$here/../browser.bash"
	measure export ovprof export -i large-g -o page.html
	line "web page: MiB" - - "$(calc "$(stat -c %s page.html) / 2 ^ 20")"
	line "  export, CPU s" - - "$(last export.cpu)"
	start_browser "$work"
	open_page page.html
	opened=$(js 'document.body.dataset.ready / 1000')
	row "  open, s" - - "$opened" "2 / $opened" 'r > 1' "under 2 s"
	for part in 'window:chooseWindow([10, 200])' 'bottom-up:change({ direction: "up" })' \
		'select:select(page.table.rows[0].fn)'; do
		line "  ${part%%:*}, s" - - "$(js "((start) => (page.${part#*:}, (performance.now() - start) / 1000))(performance.now())")"
	done
	stop_browser
}
