# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Bash completion for ovprof. Verbs, options and most values come from its own --help.

_ovprof_words() {
	local program=$1 verb=$2 previous=$3 current=$4
	case $previous in
	--by) "$program" report --help | sed -n '/--format/q; /--by KEYS/,$ { s/.*some of://; p }' ;;
	--format) [[ $verb == export ]] && echo folded samples pprof callgrind firefox perf-script html || echo text csv json ;;
	--source) echo perf kmod intel xen xen-poll msc8251 firmware ;;
	--call-graph) echo dwarf fp ;;
	--view) echo source asm both ;;
	--schema) echo node cluster ;;
	-e | --event) "$program" events | awk '/^  [^ ]/ { print $1 }' ;;
	*) [[ $current != -* ]] || "$program" "$verb" --help | grep -oE '^  (-., |    )--[a-z-]+' | grep -oE -- '--[a-z-]+' ;;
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
}

complete -o default -F _ovprof ovprof
