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
	resize 1280 900
}

teardown_file() { stop_browser; }

teardown() {
	resize 1280 900
	is_empty "$(console_errors)"
	check_for_failures
}

use_page() {
	cp "$BATS_FILE_TMPDIR/ovprof.db" .
	open_page "$BATS_FILE_TMPDIR/page.html"
}

cell() { text_of "#rows tr:nth-child($1) td:nth-child($2)"; }
frames_at() { js "page.flame.drawn.filter((box) => box.frame.depth === $1).map((box) => box.frame.fn.name).join(' ')"; }

# show [OPTION or SPEC...]: opens the page of ovprof.db.
show() { ovprof export -o page.html "$@" && open_page page.html; }
# The cells of a table's body, with | between its rows.
rows_of() { js "[...byId('$1').rows].map((row) => [...row.cells].map((cell) => cell.textContent).join(' ')).join('|')"; }
lanes() { js "page.timeline.rows.map((row) => row.name + ':' + row.parts.map(([colour]) => colour).join('+')).join()"; }
# Whether a point of an element, given as for `click`, is in the window with nothing on top of it.
is_in_view() {
	equal "$(js "((it, box = it.getBoundingClientRect()) => it.contains(document.elementFromPoint(
		box.left + ${2:-0.5} * box.width, box.top + ${3:-8})))(document.querySelector('$1'))")" true
}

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
	window=$(js page.view.time)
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
	equal "$(js "page.timeline.rows.map((row) => row.name).join()")" "CPU $cpu,cpu-clock,page-faults"
}

@test "it works by keyboard alone, in light and dark" {
	use_page
	light=$(js 'getComputedStyle(document.body).backgroundColor')
	press Tab Enter
	lacks "$(js 'getComputedStyle(document.body).backgroundColor')" "$light"
	tab_to() { for _ in {1..20}; do [[ $(js document.activeElement.id) == "$1" ]] || press Tab; done; }
	tab_to timeline
	press Right Right
	holds "$(shown_samples) < $(json .samples event:cpu-clock) / 2"
	press Escape
	tab_to flame
	press Down Right Enter
	equal "$(frames_at 1)" chain
}

@test "each kind of code and each state has its own colour" {
	use_page
	equal "$(js 'new Set(TONES.map(palette())).size')" 15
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

@test "a selected function has all its time, and the callers and callees of the report" {
	{
		cat <<-'END'
			300 main;load;parse;scan
			100 main;check;parse;parse;parse;scan
			1 main;rare;parse
			99 main;check;parse;emit
		END
		printf '5 main;other%s\n' {1..100}
	} | make_recording
	show
	js 'scrollTo(0, 500)' >/dev/null
	click '#rows button'
	is_in_view '#flame'
	equal "$(rows_of callers)" "40.00% parse"
	click '#callers button'
	contains "$(text_of '#detail')" "parse in app 50.00%"
	equal "$(rows_of callers)" "30.00% load|19.90% check|10.00% parse|0.10% rare"
	equal "$(rows_of callees)" "40.00% scan|10.00% parse|9.90% emit"
	equal "$(ovprof report -g parse | awk '$3 == "from" { print $1, $4 }' | paste -sd'|')" "$(rows_of callers)"
	equal "$(frames_at 1)" "load check rare"
	click '#calls [value=callees]'
	equal "$(frames_at 1)" "scan parse emit"
	# This one has no samples of its own.
	click '#callers button'
	equal "$(frames_at 0) $(rows_of callers)" "load 30.00% main"
	press Escape
	equal "$(js location.hash.length) $(frames_at 0) $(frames_at 1)" "0 all app"
	double_click '#flame' 0.3 50
	equal "$(text_of '#selected')" "main in app"
	click '#reset'
	equal "$(frames_at 0)" all
	focus '#more' && press Enter
	equal "$(js 'document.activeElement.closest("tr").rowIndex')" 51
}

@test "the view is in the URL, and times count from the start of the recording" {
	make_recording <<-'END'
		3000 main;early
		process "a&b=c"
		1000 main;first
		1000 main;second;leaf
		process app
		3000 main;late
	END
	show time:3s..6s
	equal "$(shown_samples)" 3000
	choose process 'a&'
	drag '#timeline' 0.5 0.99
	contains "$(text_of '#window')" "4."
	equal "$(shown_samples)" "$(json .samples 'process:a&b=c' "time:$(js page.view.time)")"
	click '#up'
	click '#flame' 0.5 30
	press / sec
	state() { js "[page.flame.zoom.fn.name, ...['process', 'search'].map((id) => byId(id).value), byId('summary').value].join()"; }
	before=$(state)
	contains "$before" "leaf,a&b=c,sec,"
	open_page page.html "$(js 'location.hash.slice(1)')"
	equal "$(state)" "$before"
	click '#reset'
	equal "$(state)" "all,,,3,000 samples · 3 s"
	webdriver /back {} >/dev/null
	is_back() { [[ $(state) == "$before" ]]; }
	wait_until is_back
	open_page page.html 'event=x&cpu=9&time=9..x&zoom=7.q&function=main&nth=length&sort=z&lanes=y&search=app'
	equal "$(shown_samples) $(text_of '#matched')" "3000 No match"
}

@test "threads and processes have lanes, coloured by state" {
	make_recording <<-'END'
		event wall-clock unit=ns period=1000000
		process server pid=10
		thread reader tid=11
		10 main;read state=blocked
		20 main;work state=running
		thread writer tid=12
		40 main;wait state=sleeping
		5 main;work state=runnable
		process client pid=20
		3 main;work state=running
	END
	show
	equal "$(lanes)" "client 20:running,reader 11:running+blocked,writer 12:runnable+sleeping"
	equal "$(text_of '#tones')" runningrunnableblockedsleeping
	mouse '#timeline' 50 'to(0.5)'
	contains "$(text_of '#tip')" "running 20 msblocked 10 ms"
	click '#timeline' 0.02 50
	equal "$(shown_samples) $(js "byId('thread').value")" "$(json .samples tid:11) reader 11"
	choose process server
	equal "$(shown_samples) $(text_of '#thread')" "75 allreader 11writer 12"
	click '#lanes [value=process]'
	equal "$(lanes)" server:running+runnable+blocked+sleeping
}

@test "64 CPUs, guests and long names fit in a narrow window" {
	long=hash_table\<$(printf 'traits<key, value>, %.0s' {1..30})int\>::find
	for cpu in {0..63}; do
		((cpu != 60)) || echo "domain web kind=kvm"
		printf 'process job%s\n%s "main;%s" cpu=%s\n' "$cpu" $((cpu + 1)) "$long" "$cpu"
	done | make_recording
	resize 1280 800
	show
	equal "$(js page.timeline.rows.length) $(text_of '#legend')" "64 userguest"
	holds "$(js page.timeline.height) < 300"
	mouse '#flame' 70 'to(0.01)'
	contains "$(text_of '#tip')" "$long in job63"
	equal "$(js "((box) => box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight)(byId('tip').getBoundingClientRect())")" true
	click '#lanes [value=process]'
	contains "$(lanes)" "job59:user,web/job60:guest,web/job61:guest,web/job62:guest,web/job63:guest,49 others:user"
	resize 500 800
	js "byId('rows').scrollIntoView()" >/dev/null
	holds "$(js "document.querySelector('#rows button').offsetWidth") > 200"
	click '#rows button' 0.1
	equal "$(text_of '#selected')" "hash_table<..>::find in job63"
	is_in_view '#flame'
	holds "$(js document.documentElement.scrollWidth) <= 500"
}

@test "a stack that is deeper than any canvas stays sharp" {
	echo "10 main$(printf ';down%.0s' {1..5000});bottom" | make_recording
	show
	js "byId('flame-box').scrollTop = 1e6" >/dev/null
	click '#flame' 0.5 "$(js "byId('flame').offsetHeight - 10")"
	contains "$(text_of '#detail')" "bottom in app 100.00%"
	equal "$(js "byId('flame').width")" "$(js "byId('flame').offsetWidth")"
}

@test "every label of the flame graph has enough contrast" {
	use_page
	holds "$(js "Math.min(...['light', 'dark'].flatMap((theme) => ['', 'heavy'].flatMap((search) => {
		page.change({ theme, search });
		const pen = prepareCanvas(document.body.appendChild(element('canvas', {})), 1), colour = palette();
		const light = (name, strength) => {
			for (const [fill, alpha] of [['card', 1], [name, strength]])
				Object.assign(pen, { fillStyle: colour(fill), globalAlpha: alpha }).fillRect(0, 0, 1, 1);
			const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		return KINDS.flatMap((kind) => page.tree.functions.slice(0, 12).map((fn) => page.flame.paint({ frame: { fn: { ...fn, kind } } })))
			.map(({ fill, ink, strength }) => light(fill, strength) / light(ink, 1)).map((ratio) => Math.max(ratio, 1 / ratio));
	})))") >= 4.5"
}

@test "lines are charged with their calls, and source text goes in only when asked for" {
	cat >app.c <<-'END'
		volatile int sink; /* a secret */
		static inline __attribute__((always_inline)) void bump(void) { sink++; }
		__attribute__((noinline)) void work(void) {
			bump(); /* </script> */
		}
		int main(void) { work(); return sink; }
	END
	gcc -O1 -g -o app app.c
	make_recording <<-END
		image $PWD/app real=yes
		30 app!main;app!work
		10 app!main
	END
	ovprof export -o page.html
	lacks "$(<page.html)" 'sink++'
	open_page page.html function=work
	equal "$(rows_of lines) $(rows_of callees)" "75.00% 0.00% app.c:4 75.00% bumpinlined"
	mkdir moved && mv app.c moved
	contains "$(ovprof export --with-source -o page.html 2>&1)" --source-path
	ovprof export --with-source --source-path moved -o page.html
	lacks "$(<page.html)" 'a secret'
	open_page page.html function=work
	contains "$(rows_of lines)" "bump(); /* </script> */"
	refuses 2 "only for the html" ovprof export --with-source --format folded
	refuses 2 "Add --with-source" ovprof export --source-path moved -o page.html
}

verdicts() { js "page.flame.drawn.map((box) => box.frame.fn.name + ':' + page.paint(box.frame).fill).join(' ')"; }

@test "a comparison colours each call path that changed, and greys out noise" {
	make_recording old.db <<-'END'
		process app-1
		1000 main;load;copy
		2000 main;save;copy
		900 main;parse.constprop.0
		400 main;gone
		1 main;tiny
	END
	make_recording new.db <<-'END'
		process app-2
		3000 main;load;copy
		2030 main;save;copy
		890 main;parse
		300 main;added truncated=stack-size
	END
	run -3 ovprof diff -o change.html --fail-above 5 old.db new.db
	open_page change.html
	equal "$(verdicts)" "all:more main:more [cut]:more load:more save:noise parse:noise main:more copy:more copy:noise added:more"
	equal "$(js "page.table.rows.map((row) => [row.fn.name, row.verdict])")" \
		"$(ovprof diff old.db new.db --format json | jq -c '[.rows[] | select(.symbol) | [.symbol, .verdict]]')"
	equal "$(cell 1 1), $(cell 1 2), $(cell 1 3), $(js "byId('rows').rows[0].className")" "3 s, 5.03 s, +67.7%, more fails"
	mouse '#flame' 50 'to(0.1)'
	contains "$(text_of '#tip')" "load in app-21 s → 3 s+200.0% (+1"
	js "page.select(page.table.rows.find((row) => row.fn.name === 'gone').fn)" >/dev/null
	contains "$(text_of '#marked')" "gone is absent from the new side"
	click '#side [value=old]'
	equal "$(text_of '#marked')" "gone: its frames have 9.30% of the old side"
	contains "$(verdicts)" "parse:noise gone:less copy"
	ovprof diff -o change.html --normalize old.db new.db
	open_page change.html
	contains "$(verdicts)" "load:more save:less"
	refuses 2 "does not end in .html" ovprof diff -o change.json old.db new.db
	refuses 2 "leave out --by" ovprof diff -o change.html --by cpu old.db new.db
}

@test "a comparison allows for the spread between runs, and for a stripped function that moved" {
	# runs BUILD STEADY UNSTEADY...: the samples of two functions in each run.
	runs() {
		for count in "${@:3}"; do
			printf '%s\n' "run repeated=yes" "image /lib/libz.so build-id=$1" "function libz.so+0x$1 unnamed=stripped" \
				"$2 main;steady" "$count main;unsteady" "500 main;libz.so!libz.so+0x$1;inner"
		done
	}
	runs 10 1000 1000 3000 2000 | make_recording old.db
	runs 20 1600 3600 1600 2600 | make_recording new.db
	ovprof diff -o change.html old.db new.db
	open_page change.html
	equal "$(verdicts)" "all:noise main:noise unsteady:noise steady:more [libz.so]:noise inner:noise"
	contains "$(text_of '#about')" "the mean of 3 runs"
}
