# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see run
# Recorders take turns on the same job. Reports read the same data: perf's file, and its import.

perfs=(perf)
if newest=$("$here/../vm/lab" perf-latest 2>/dev/null); then
	perfs+=("$newest")
else
	echo "The newest perf could not be fetched, so only this machine's is compared." >&2
fi

# choose_perf SECONDS: sets $perf to the one whose -z records at less cost.
choose_perf() {
	local other best
	for other in "${perfs[@]}"; do
		record perf-trial "$1" "$other" record "${perf_options[@]}" -z
		[[ -n ${best:-} && $(calc "$(last perf-trial.us) >= $best") == 1 ]] || { perf=$other && best=$(last perf-trial.us); }
	done
}

# Plain perf has no target, and runs once to make the file that the reports read. That is the older
# perf's job, as it cannot read the newer one's files.
take_turns() {
	local kind=$1 length=$2 round
	choose_perf $((length / 6 + 1))
	record "perf-$kind" "$length" perf record "${perf_options[@]}"
	for ((round = 0; round < rounds; round++)); do
		record "ovprof-$kind" "$length" ovprof record "${ovprof_options[@]}"
		record "perfz-$kind" "$length" "$perf" record "${perf_options[@]}" -z
	done
}

# perf_report NAME ARGUMENT...: one round of each perf. The faster one's figures are kept as NAME's.
perf_report() {
	local other cpu mib
	for other in "${perfs[@]}"; do
		measure perf-trial "$other" report --stdio "${@:2}"
		[[ -n ${cpu:-} && $(calc "$(last perf-trial.cpu) >= $cpu") == 1 ]] || { cpu=$(last perf-trial.cpu) && mib=$(last perf-trial.mib); }
	done
	keep "$1.cpu" "$cpu"
	keep "$1.mib" "$mib"
}

three() { median "perf-$1" && median "perfz-$1" && median "ovprof-$1"; }

top_functions() { ovprof report -i "$1" --format json 2>/dev/null | jq -r '.rows[:'"$2"'][] | "\(.image) \(.symbol)"' | sort; }

# same_work KIND: the recorders took about the same samples, and both readers see just the same.
same_work() {
	local theirs
	check "the recorders' samples" "($(median "ovprof-$1.samples") / $(median "perf-$1.samples") - 1) ^ 2 < 0.15 ^ 2"
	# Not plain perf: its file takes up the free pages, and in a VM the job then pays to touch new ones.
	check "the recorders' top five functions" "$(comm -12 <(top_functions "perfz-$1.db" 5) <(top_functions "ovprof-$1" 15) | wc -l) == 5"
	theirs=$("$perf" report -i "perf-$1" --stats 2>/dev/null | awk '/SAMPLE events/ && !seen++ { print $3 }')
	check "the samples in perf's file" "$theirs == $(last "perf-$1.samples")"
	# By image and count, as the two spell C++ differently, and may each pick another alias.
	"$perf" report -i "perf-$1" --stdio -n -g none --no-children --no-inline --sort dso,sym -t '|' 2>/dev/null |
		awk -F'|' '!/^#/ && NF == 4 && $4 !~ /0x/ && shown++ < 10 { gsub(" ", "", $3); sub(/.kernel.*/, "vmlinux", $3); print $2 + 0, $3 }' >theirs
	ovprof report -i "perf-$1.db" --format json 2>/dev/null | jq -r '.rows[] | "\(.samples) \(.image | sub(".*/"; ""))"' >ours
	check "the samples of perf's top ten functions" "$(grep -cxFf ours theirs) == 10"
}

# shellcheck disable=SC2046 # three gives three words
bench_pc() {
	local perf_options=(-F 25000) ovprof_options=(-F 25000) round
	take_turns pc "$seconds"
	for ((round = 0; round < rounds; round++)); do
		perf_report perf-report -i perf-pc --sort dso,sym
		measure ovprof-report ovprof report -i perf-pc.db --limit all
		measure perfz-report "$perf" report --stdio -i perfz-pc --sort dso,sym
		measure screen ovprof report -i perf-pc.db
		measure lines ovprof report -i perf-pc.db --limit all --by line
	done
	heading "PC only, 25 kHz, $("$perf" --version | cut -d' ' -f1,3)"
	same_work pc
	line samples $(three pc.samples)
	row "recorder CPU a sample, us" $(three pc.us) "$(median perfz-pc.us) / $(median ovprof-pc.us)" 'r >= 1.5' "1.5x perf -z"
	row "bytes a sample" $(three pc.bytes) "$(median perfz-pc.bytes) / $(median ovprof-pc.bytes)" 'r >= 2' "2x perf -z"
	row "report by function, CPU s" $(three report.cpu) "$(median perf-report.cpu) / $(median ovprof-report.cpu)" 'r >= 100' "100x perf"
	line "  its first 25 rows" - - "$(median screen.cpu)" "$(calc "$(median perf-report.cpu) / $(median screen.cpu)")"
	row "report by line, CPU s" - - "$(median lines.cpu)" \
		"($(median ovprof-report.cpu) > 0.1 ? 10 * $(median ovprof-report.cpu) : 1) / $(median lines.cpu)" 'r >= 1' "1 s, or 10 reports"
}

# shellcheck disable=SC2046
bench_stacks() {
	local perf_options=(-F 4000 --call-graph dwarf) ovprof_options=(-F 4000 -g) round theirs ours cut
	take_turns g $((seconds * 5 / 16))
	for ((round = 0; round < rounds; round++)); do
		perf_report perf-graph -i perf-g --no-inline
		measure imported ovprof report -i perf-g.db -g --limit all
		measure graph ovprof report -i ovprof-g -g --limit all
	done
	theirs=$(calc "$(median perf-g.us) + $(median perf-graph.cpu) * 1e6 / $(last perf-g.samples)")
	ours=$(calc "$(median ovprof-g.us) + $(median graph.cpu) * 1e6 / $(last ovprof-g.samples)")
	cut=$(info ovprof-g '100 * .cut_stacks / .stacks')
	heading "DWARF stacks, 4 kHz, $("$perf" --version | cut -d' ' -f1,3)"
	same_work g
	line samples $(three g.samples)
	line lost $(three g.lost)
	row "recorder CPU a sample, us" $(three g.us) "$(median perfz-g.us) / $(median ovprof-g.us)" 'r >= 3' "3x perf -z"
	row "bytes a sample" $(three g.bytes) "$(median perfz-g.bytes) / $(median ovprof-g.bytes)" 'r >= 20' "20x perf -z"
	line "call-graph report, CPU s" "$(median perf-graph.cpu)" - "$(median imported.cpu)" \
		"$(calc "$(median perf-graph.cpu) / $(median imported.cpu)")"
	row "call-graph report, MiB" "$(median perf-graph.mib)" - "$(median imported.mib)" \
		"$(median perf-graph.mib) / $(median imported.mib)" 'r >= 10' "10x perf"
	row "record and report, CPU us a sample" "$theirs" - "$ours" "$theirs / $ours" 'r >= 30' "30x perf"
	row "stacks that are cut, %" "$("$perf" script -i perf-g -F ip,sym --no-inline 2>/dev/null | awk -v RS= '{ all++ }
		/ (_start|__libc_start_[a-z_]*|_dl_start_user|_*clone3?)(@|\n|$)/ { whole++ } END { print 100 - 100 * whole / all }')" \
		- "$cut" "1 / ($cut + 1e-4)" 'r >= 1' "at most 1%"
}
