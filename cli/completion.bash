# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Bash completion for ovprof. Verbs, options and most values come from its own --help.

_ovprof_tags() {
	"$1" report --help | tr '\n' ' ' | sed 's/.*The tags are: \([^.]*\).*/\1 stack /; s/ /: /g'
}

_ovprof_words() {
	local program=$1 verb=$2 previous=$3 current=$4
	case $verb$previous in
	count--by) echo cpu pmu ;;
	*--by) "$program" report --help | sed -n '/--format/q; /--by KEYS/,$ { s/.*some of://; p }' ;;
	export--format) echo folded samples pprof callgrind firefox perf-script html ;;
	*--format) echo text csv json ;;
	count--source) echo perf msc8251 firmware ;;
	*--source) echo perf kmod intel xen xen-poll msc8251 firmware probe ;;
	*--call-graph) echo dwarf fp ;;
	*--view) echo source asm both ;;
	*--schema) echo node cluster ;;
	*)
		if [[ $previous == @(-e|--event) ]]; then
			"$program" events | awk '/^  [^ ]/ { print $1 }'
		elif [[ $current == -* ]]; then
			"$program" "$verb" --help | grep -oE '^  (-., |    )--[a-z-]+' | grep -oE -- '--[a-z-]+'
		# After an option, and for diff, a file's name is more likely.
		elif [[ $verb == @(report|annotate|export|top|sql) && $previous != [-:=]* ]]; then
			_ovprof_tags "$program"
		fi
		;;
	esac 2>/dev/null
}

_ovprof() {
	local current=$2 words word
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word != -- ]] || return 0
	done
	if ((COMP_CWORD == 1)); then
		words=$("$1" --help | sed -n '/^To start/q; s/^  \([a-z]*\) .*/\1/p')
	else
		words=$(_ovprof_words "$1" "${COMP_WORDS[1]}" "$3" "$current")
	fi
	# In a list, the last item is the one to complete.
	mapfile -t COMPREPLY < <(compgen -P "${current%"${current##*,}"}" -W "$words" -- "${current##*,}")
	[[ ${COMPREPLY[0]:-} != *: ]] || compopt -o nospace 2>/dev/null || true
}

complete -o default -F _ovprof ovprof
