# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see ../lib.bash
# What vm/kvm and vm/xen check of recordings with -g --read-guest-memory.
#
# In inside.db, alpha and beta both run the programs of the order "twins" in nested.sh. alpha's files
# were given with --guest-root, and alpha recorded itself to alpha-stacks.db meanwhile.

# The time of that recording, by when the first seconds have passed.
settled() {
	sqlite3 alpha-stacks.db "SELECT min(first_time), max(last_time) FROM chunks" |
		awk -F'|' -v start="$(sqlite3 inside.db 'SELECT start_time FROM runs')" '{ printf "time:%.3f..%.3f", ($1 - start) / 1e9, ($2 - start) / 1e9 }'
}

# stacks_of PATTERN REPORT-ARGUMENT...: how many samples have a stack, outermost first, that matches.
stacks_of() {
	ovprof export --format samples --no-inline "${@:2}" |
		jq -s --arg pattern "$1" '[.[].stack | map(.symbol // "?") | reverse | join(";") | select(test($pattern))] | length'
}

twins_split_by_caller() {
	local domain name options
	equal "$(nm files/tmp/first | sed -n 's/ T first_leaf//p')" "$(nm -D second | sed -n 's/ T second_leaf//p')"
	for domain in alpha beta; do
		for name in first second; do
			options=(-i inside.db --guest-root beta=files "domain:$domain" "process:$name")
			split_is "$(stacks_of "^_start;.*;main;${name}_heavy;${name}_leaf$" "${options[@]}")" \
				"$(stacks_of "^_start;.*;main;${name}_light;${name}_leaf$" "${options[@]}")" 0.75
			equal "$(json '[.rows[] | select(.pid > 1).image] | join(" ")' "${options[@]}" --by pid,tid,image "${name}_leaf")" "/tmp/$name"
		done
	done
	equal "$(json '[.rows[] | "\(.process) \(.vcpu)"] | sort | join(", ")' -i inside.db --by process,vcpu domain:beta process:first,second)" "first 0, second 1"
}

names_need_a_file_or_dynamic_symbols() {
	equal "$(json '[.rows[] | "\(.domain) \(.symbol)"] | sort | join(", ")' -i inside.db 'symbol:first_leaf,second_leaf')" \
		"alpha first_leaf, alpha second_leaf, beta second_leaf"
	contains "$(json '.rows[0].line' -i inside.db --by line --guest-root beta=files domain:beta first_leaf)" callers.c:
	equal "$(samples_on ': +[a-z]' -i inside.db --guest-root files --context all first_leaf)" "$(samples_of first_leaf -i inside.db --guest-root files)"
}

nearly_all_is_known() {
	local domain all named whole options
	for domain in alpha beta; do
		options=(-i inside.db --guest-root beta=files "domain:$domain" 'mode:user,kernel' "$(settled)")
		all=$(json .samples "${options[@]}")
		named=$(json '[.rows[] | select(.pid and .symbol and (.symbol | contains("+0x") | not)).samples] | add' "${options[@]}" --by pid,symbol)
		whole=$(stack_percent '^[^[]*$|^[^;]*;[^[]' "${options[@]}")
		echo "# $domain: $named of $all samples have a process and a name, and $whole% a whole stack" >&3
		holds "$all > 500 && $named >= 0.95 * $all && $whole >= 90"
	done
}

modules_are_named_and_unwound() {
	local domain
	for domain in alpha beta; do
		equal "$(json '[.rows[] | "\(.process) \(.image)"] | join(", ")' -i inside.db --by process,image "domain:$domain" spin_in_text)" "calls spin.ko"
		holds "$(stack_percent '/calls;_start;.*;main;[^;]*write;entry_SYSCALL_64[^;]*;do_syscall_64;.*;vfs_write;.*;spin_in_text$' -i inside.db "domain:$domain" spin_in_text) > 90"
	done
}

# The guest's kernel unwinds its own half of those stacks.
agrees_with_the_guests_own_recording() {
	local inside=(-i inside.db domain:alpha 'mode:user,kernel' "$(settled)") process
	share() { json '[.rows[] | select(.process == "'"$1"'").percent] | add' --by process "${@:2}"; }
	commonest() { ovprof export --format folded --no-inline "$@" | sort -k2 -n | sed -n '$s/^[^;]*;\(.*\) .*/\1/p'; }
	for process in first second split calls; do
		holds "abs($(share $process "${inside[@]}") - $(share $process -i alpha-stacks.db)) < 6"
	done
	equal "$(json '.rows[0].pid' "${inside[@]}" --by pid process:first)" "$(json '.rows[0].pid' -i alpha-stacks.db --by pid process:first)"
	contains "$(commonest "${inside[@]}" chacha_permute)" ";main;"
	equal "$(commonest "${inside[@]}" chacha_permute)" "$(commonest -i alpha-stacks.db chacha_permute)"
}

# no_name_is_wrong RECORDING: alpha ran the order "churn" before and after a reboot.
no_name_is_wrong() {
	ovprof export --format samples --no-inline -i "$1" --guest-root files domain:alpha 'mode:user,kernel' >samples.json
	is_empty "$(jq -c '.process as $process | select(any(.stack[]; (.image | test("^/(tmp|work)/")) and
		(.image | sub(".*/"; "")) != $process))' samples.json)"
	equal "$(sqlite3 "$1" "SELECT count(DISTINCT p.domain) FROM processes p JOIN domains d ON d.id = p.domain
		WHERE d.name = 'alpha' AND p.name = 'second'")" 2
	holds "$(jq -s '[.[] | select(.symbol == "second_leaf").pid] | unique | length' samples.json) >= 5"
}
