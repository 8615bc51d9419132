#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The page, in headless Chromium.

load ../lib
load ../browser

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile split split.c
	compile chain chain.c
	ovprof record -q -g -e cpu-clock,page-faults/period=1/ -- sh -c './split 600; sleep 1.5; ./chain 200'
	ovprof export -o page.html
	start_browser "$PWD"
}

teardown_file() { stop_browser; }

teardown() {
	is_empty "$(console_errors)"
	check_for_failures
}

use_page() {
	cp "$BATS_FILE_TMPDIR/ovprof.db" .
	open_page "$BATS_FILE_TMPDIR/page.html"
}

cell() { text_of "#rows tr:nth-child($1) td:nth-child($2)"; }
frames_at() { js "page.flame.drawn.filter((box) => box.frame.depth === $1).map((box) => box.frame.fn.name).join(' ')"; }

@test "one file that loads nothing, with the report's numbers in a table that sorts" {
	use_page
	equal "$(js "performance.getEntriesByType('resource').length")" 0
	equal "$(shown_samples)" "$(json .samples event:cpu-clock)"
	equal "$(cell 1 4) $(cell 1 3 | tr -d ,)" "heavy $(samples_of heavy event:cpu-clock)"
	holds "($(cell 1 1 | tr -d %) - $(percent_of heavy event:cpu-clock)) ^ 2 < 0.011 ^ 2"
	focus '[data-key=name]' && press Enter
	js "[...document.querySelectorAll('#rows button')].map((b) => b.textContent).join('\n')" >names
	holds "$(wc -l <names) > 2"
	LC_ALL=C sort --check names
	focus '[data-key=total]' && press Enter
	holds "$(cell 1 2 | tr -d %) > $(percent_of heavy event:cpu-clock)"
}

@test "the flame graph zooms, searches and turns over" {
	use_page
	contains "$(frames_at 1)" "split chain"
	click '#flame' 0.3 30
	equal "$(frames_at 1)" split
	contains "$(text_of '#detail')" split
	press Escape
	contains "$(frames_at 1)" "split chain"
	press / HEAV
	holds "($(text_of '#matched' | tr -dc 0-9.) - $(stack_percent ';heavy(;|$)' event:cpu-clock)) ^ 2 < 0.02 ^ 2"
	equal "$(js "document.querySelectorAll('#rows tr').length")" 1
	click '#up'
	equal "$(frames_at 1 | cut -d' ' -f1) $(frames_at 2 | cut -d' ' -f1)" "heavy main"
}

@test "dragging on the timeline chooses a window" {
	use_page
	drag '#timeline' 0.6 0.999
	equal "$(cell 1 4)" hot
	drag '#timeline' 0.1 0.2
	window=$(js "page.filter.window.map((bucket) => bucket * page.profile.bucketTime + 'ns').join('..')")
	equal "$(shown_samples)" "$(json .samples event:cpu-clock "time:$window")"
	click '#reset'
	equal "$(shown_samples)" "$(json .samples event:cpu-clock)"
}

@test "the filters agree with the report's" {
	use_page
	choose process chain
	equal "$(shown_samples)" "$(json .samples event:cpu-clock process:chain)"
	choose event page
	equal "$(shown_samples)" "$(json .samples event:page-faults process:chain)"
	cpu=$(json '.rows[0].cpu' --by cpu event:page-faults process:chain)
	choose cpu "$cpu"
	equal "$(shown_samples)" "$(json .samples event:page-faults process:chain "cpu:$cpu")"
	equal "$(js "page.timeline.rows().map((row) => row.name).join()")" "CPU $cpu,cpu-clock,page-faults"
}

@test "it works by keyboard alone, in light and dark" {
	use_page
	light=$(js 'getComputedStyle(document.body).backgroundColor')
	press Tab Enter
	lacks "$(js 'getComputedStyle(document.body).backgroundColor')" "$light"
	tab_to() { for _ in {1..12}; do [[ $(js document.activeElement.id) == "$1" ]] || press Tab; done; }
	tab_to timeline
	press Right Right
	holds "$(shown_samples) < $(json .samples event:cpu-clock) / 2"
	press Escape
	tab_to flame
	press Down Right Enter
	equal "$(frames_at 1)" chain
}

@test "each kind of code has its own colour" {
	use_page
	equal "$(js 'new Set(palette().kinds).size')" 6
	need_kernel_samples
	equal "$(text_of '#legend')" userkernel
}

@test "awkward names stay text" {
	name='<b>"&amp;@NAMES@'
	compile "$name" chain.c
	objcopy --redefine-sym $'hot=</script><!--<img src=x>\xff' "$name"
	record -g "./$name"
	ovprof export -o page.html
	open_page page.html
	equal "$(cell 1 4) $(cell 1 5)" "</script><!--<img src=x>\\xff $name"
	contains "$(text_of '#target')" "$name"
	equal "$(js "document.querySelectorAll('img, b').length")" 0
}

@test "an empty recording is calm" {
	ovprof record -q -e major-faults/period=1000000/ true
	ovprof export -o page.html
	open_page page.html
	contains "$(text_of '#detail')" "no samples"
	drag '#timeline' 0.2 0.8
	click '#flame'
	press Down Enter
	click '#up'
}
