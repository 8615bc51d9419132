#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for awk
# OProfile's commands, and the real programs that parse their output. vm/daemon runs opcontrol's daemon.

load ../lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile split split.c -no-pie
	compile chain chain.c
	operf -e cpu-clock:250007 ./chain 300
	operf --callgraph --events cpu-clock:250007 -- sh -c './split 500; ./chain 100'
}

use_session() { cp -r "$BATS_FILE_TMPDIR/oprofile_data" .; }
own() { samples_of "$1" --session-dir oprofile_data "${@:2}"; }
all() { json .samples --session-dir oprofile_data "$@"; }
count_of() { opreport -l "${@:2}" | awk -v name="$1" '$NF == name { print $1 }'; }

@test "the image summary and the symbol table have OProfile's columns and ovprof's numbers" {
	use_session
	opreport >out
	[[ $(head -n 1 out) == CPU:* ]]
	grep -E '^Counted cpu-clock events \(.*\) with a unit mask of 0x00 \(.*\) count 250007$' out
	equal "$(sed -n 3,5p out)" $' cpu-clock:250007|\n  samples|      %|\n------------------'
	equal "$(sed -n 6p out)" "$(awk -v n="$(all process:split)" -v all="$(all)" 'BEGIN { printf "%9d %7.4f split", n, 100 * n / all }')"
	grep -P "^\t *$(all process:split image:split) +[0-9.]+ split$" out
	equal "$(opreport -l -x "$BATS_FILE_TMPDIR/split" | sed -n 3p)" 'samples  %        symbol name'
	equal "$(opreport -lfn -i heavy)" "$(printf '%-8d 100.000  heavy' "$(own heavy)")"
	equal "$(opreport -lgwa | sed -n 3p)" "vma      samples  cum. samples  %        cum. %     linenr info                 image name               app name                 symbol name"
	equal "$(opreport -lwn -i heavy | cut -d' ' -f1)" "$(nm "$BATS_FILE_TMPDIR/split" | awk '$3 == "heavy" { print substr($1, 9) }')"
	equal "$(opreport -ln | awk '{ n += $1 } END { print n }')" "$(all)"
	equal "$(opreport -ln -t 10 --sort symbol -r | awk '{ print $NF }' | xargs)" "light hot heavy"
}

@test "specifications follow OProfile's rules" {
	use_session
	equal "$(count_of hot)" "$(own hot)"
	equal "$(count_of hot session:previous)" "$(own hot session:previous)"
	equal "$(count_of hot session:current session:previous)" "$(own hot session:previous)"
	equal "$(count_of hot session:current,previous cpu:all)" "$(own hot 'session:*')"
	is_empty "$(count_of heavy chain)$(count_of heavy image-exclude:split)"
	equal "$(count_of heavy 'image:*/spl?t' event:cpu-clock count:250007)" "$(own heavy)"
	refuses 1 "no sample" opreport nonesuch
	refuses 2 "need --symbols" opreport -g
	refuses 1 "Make one with operf" opreport --session-dir .
	refuses 1 "Make one with operf" opannotate -s --session-dir .
}

@test "a difference marks what is new and what has gone" {
	use_session
	opreport -l '{' session:previous '}' '{' '}' >out
	contains "$(sed -n 3p out)" "samples  %        diff %    "
	grep -E "^$(own heavy) +[0-9.]+ +\+\+\+ .* heavy$" out
	old="$(own hot session:previous) / $(all session:previous)" new="$(own hot) / $(all)"
	holds "($(awk '$NF == "hot" { print $3 }' out) - 100 * ($new - $old) / ($old)) ^ 2 < 0.001 ^ 2"
	opreport -l '{' session:current '}' '{' session:previous '}' | grep -E "^$(own heavy) +--- +--- .* heavy$"
	refuses 2 "SHARED" opreport -l '{' session:previous
}

@test "op2calltree parses opreport -gdf to the right totals" {
	use_session
	opreport -gdf | op2calltree
	equal "$(cat oprof.out* | awk '/^0x/ { n += $3 } END { print n }')" "$(all)"
	equal "$(cat oprof.out* | awk '/^fn=/ { on = /heavy$/ } on && /^0x/ { n += $3 } END { print n }')" "$(own heavy)"
}

@test "gprof2dot parses opreport -cgf" {
	command -v gprof2dot >/dev/null || skip "needs gprof2dot 2024.6.6"
	use_session
	opreport -cgf | gprof2dot -f oprofile >out.dot
	node_of() { grep -F "\\n$1\\n" out.dot | grep split | cut -d' ' -f1 | tr -d '\t'; }
	grep -F "$(node_of main) -> $(node_of heavy) " out.dot
	holds "($(grep -F '\nheavy\n' out.dot | sed 's/.*(\([0-9.]*\)%).*/\1/') - 100 * $(own heavy) / $(all)) ^ 2 < 0.011 ^ 2"
	lacks "$(opreport -c chain)" heavy
}

@test "XML is well formed whatever the names, and has what Eclipse needs" {
	name=$'<a b="&">\xff'
	compile "$name" chain.c
	objcopy --redefine-sym $'hot=<x&"\e\xef\xbf\xbf' "$name"
	operf -e cpu-clock:250007 "./$name"
	run --separate-stderr -0 opreport -Xdg event:cpu-clock
	is_empty "$stderr"
	xpath() { xmllint --xpath "$1" - <<<"$output"; }
	equal "$(xpath 'string(//eventsetup/@setupcount)')" 250007
	equal "$(xpath 'sum(//binary/count)') $(xpath 'sum(//symbol/count)') $(xpath 'sum(//detaildata/count)')" "$(all) $(all) $(all)"
	equal "$(xpath 'count(//symbol[not(@idref = //symboldetails/@id)] | //binary[name(*[1]) != "count"])')" 0
	equal "$(xpath 'string(//symboldata[1]/@name)')" '<x&"\x1b?'
	lacks "$(opreport -lf)" $'\e'
}

@test "XML puts each image's samples under the program that ran it" {
	use_session
	opreport --xml >out.xml
	xpath() { xmllint --xpath "$1" out.xml; }
	for name in split chain; do
		binary="//binary[@name = '$BATS_FILE_TMPDIR/$name']"
		equal "$(xpath "sum($binary/count)")" "$(all process:$name)"
		equal "$(xpath "sum($binary/symbol/count)")" "$(all process:$name image:$name)"
		equal "$(xpath "sum($binary/module/count) + sum($binary/symbol/count)")" "$(all process:$name)"
	done
	holds "$(xpath 'count(//module)') > 0"
	equal "$(xpath 'count(//module[count != sum(symbol/count)])')" 0
}

@test "operf keeps the previous session, appends, and harms neither if it cannot start" {
	use_session
	before="$(all) $(all session:previous)"
	refuses 1 "cannot run ./nonesuch" operf ./nonesuch
	equal "$(all) $(all session:previous)" "$before"
	operf -a -t -l -e cpu-clock:250007 "$BATS_FILE_TMPDIR/chain" 100 2>said
	contains "$(<said)" "--lazy-conversion is ignored"
	holds "$(all) > ${before% *} && $(all session:previous) == ${before#* }"
	contains "$(opreport)" tid:
	lacks "$(opreport --merge tid)" tid:
}

@test "oparchive takes the binaries along" {
	compile chain chain.c
	operf -e cpu-clock:250007 ./chain
	opreport -dg chain >before
	contains "$(<before)" chain.c:
	contains "$(oparchive --list-files)" "$PWD/chain"
	oparchive -o saved
	rm -r chain oprofile_data
	opreport -dg archive:saved chain | diff - before
	contains "$(opannotate --source --assembly archive:saved -i hot)" "the hot line"
}

@test "oparchive copies only what its specification selects" {
	use_session
	oparchive -o some chain
	equal "$(opreport -l archive:some)" "$(opreport -l chain)"
	equal "$(opreport -c archive:some)" "$(opreport -c chain)"
	equal "$(info '.runs | length' -i some/ovprof.db)" 1
	equal "$(sqlite3 some/ovprof.db 'SELECT DISTINCT name FROM processes')" chain
	equal "$(grep -ac heavy some/ovprof.db)" 0
	oparchive -o earlier session:previous
	equal "$(info .samples -i earlier/ovprof.db)" "$(all session:previous)"
	oparchive -o whole
	equal "$(info .samples -i whole/ovprof.db)" "$(all 'session:*')"
}

@test "opannotate, ocount and ophelp map onto ovprof's verbs, and refuse by name" {
	use_session
	equal "$(opannotate -s -t 10 split | grep -c '% of cpu-clock')" 2
	refuses 2 "-o is not supported" opannotate -s -o annotated
	compile tasks tasks.c
	ocount -b -e page-faults:0:0:1 -f counts ./tasks faults 5000
	[[ $(<counts) =~ ^page-faults[^,]*,5[0-2][0-9][0-9],100.00$ ]]
	equal "$(ocount -b -e page-faults -i 100:3 sleep 5 | grep -cE '^timestamp,[0-9]+$' | sed 's/4/3/')" 3
	background sleep 2
	contains "$(ocount -b -e task-clock -r "$pid")" task-clock,
	refuses 2 "--separate-thread is not supported" ocount --separate-thread true
	equal "$(ophelp -c core2 -e L2_LINES_IN:6000:0x50)" "$(ovprof events --cpu-type core2 L2_LINES_IN:6000:0x50)"
	contains "$(opreport --version)" ovprof
}

@test "opcontrol keeps its settings, and reads an existing daemonrc as people save it" {
	mkdir "$HOME/.oprofile"
	printf '\xef\xbb\xbfSESSION_DIR = "%s"\r\n\r\n# mine\r\nnr_chosen=0\r\nBUF_SIZE=65536  # plenty\r\n' "$PWD/dir" >"$HOME/.oprofile/daemonrc"
	opcontrol --setup --no-vmlinux --event cpu-clock:100003 --separate=CPU,kernel --buffer-size=9 -V 2>said
	contains "$(<said)" "--buffer-size is ignored"
	opcontrol --callgraph=8
	refuses 1 'is not UTF-8 text' opcontrol --session-dir $'/caf\xe9'
	equal "$(opcontrol --status | xargs)" "Daemon not running SESSION_DIR=$PWD/dir NR_CHOSEN=1 BUF_SIZE=65536 SEPARATE_LIB=1 \
SEPARATE_KERNEL=1 SEPARATE_THREAD=0 SEPARATE_CPU=1 CHOSEN_EVENTS_0=cpu-clock:100003 VMLINUX=none CALLGRAPH=8"
	refuses 2 "cannot separate" opcontrol --separate=socket
	opcontrol --reset -h
}

@test "daemonrc is read whole, or refused with its line" {
	mkdir "$HOME/.oprofile"
	refuses_line() {
		printf '%s\n' '# mine' "$2" >"$HOME/.oprofile/daemonrc"
		refuses 1 "daemonrc, line 2: $1" opcontrol --status --session-dir .
	}
	refuses_line "'/vmlinux' follows the closing quote" 'VMLINUX="/boot"/vmlinux'
	refuses_line "'export CALLGRAPH' is not the name of a setting" 'export CALLGRAPH=8'
	refuses_line "NR_CHOSEN takes a number" NR_CHOSEN=two
}

@test "applications are told apart by their files, and filters leave no empty column" {
	mkdir one two
	compile one/chain chain.c
	compile two/chain chain.c -DHOT=second
	ln -s two/chain link
	operf -t -e cpu-clock:250007 -g sh -c 'one/chain 60; two/chain 60; ./link 60'
	equal "$(opreport -ln -t 50 one/chain | awk 'NF <= 4 { print $NF }')" hot
	equal "$(count_of second -x -m tid two/chain)" "$(own second)"
	lacks "$(opreport -c 'lib-image:*/two/*' | grep -v '^ ')" hot
	use_session
	equal "$(count_of hot session-exclude:current)" "$(own hot session:previous)"
}

@test "oparchive harms neither a recording nor the files that it copies" {
	compile chain chain.c
	cp chain original
	operf -e cpu-clock:250007 ./chain 60
	refuses 1 "already holds a recording" oparchive -o oprofile_data
	mkdir -p "loop$(dirname "$PWD")"
	ln -s "$PWD" "loop$PWD"
	oparchive -o loop
	cmp chain original
	oparchive -o first
	rm chain
	oparchive -o second archive:first
	cmp "second$PWD/chain" original
}

@test "under Xen, cpu: and the columns of --separate=cpu are vCPUs" {
	samples=('domain web kind=xen number=3' '30 vmlinux!read vcpu=0 cpu=1' '20 vmlinux!read vcpu=1 cpu=2'
		'domain db kind=xen number=4' '7 vmlinux!write vcpu=1 cpu=0')
	mkdir oprofile_data
	printf '%s\n' 'run source=xen' "${samples[@]}" | make_recording oprofile_data/ovprof.db
	equal "$(count_of read cpu:1) $(count_of write cpu:1) $(count_of read vcpu:0)" "20 7 30"
	equal "$(opreport -ln domain:db | awk '{ print $1, $NF }') $(count_of read domain:3 cpu:0)" "7 write 30"
	refuses 2 "cpu: selects the vCPU" opreport cpu:0 vcpu:1
	equal "$(own read cpu:1)" 30
	echo cpu >oprofile_data/separate
	equal "$(opreport -ln -i read | awk '{ print $1, $3 }')" "30 20"
	printf '%s\n' 'run source=perf' "${samples[@]}" | make_recording oprofile_data/ovprof.db
	equal "$(count_of read cpu:1 vcpu:0)" 30
}
