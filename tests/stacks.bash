# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Checks of stacks that the tests on the host and those in guests share.

# The percentage of stacks that are truncated.
cut_percent() { info '100 * .cut_stacks / .stacks' "$@"; }

# The commonest reason for that.
truncation_reason() { info '.truncated[0].reason' "$@"; }

# shadow_holds [REPORT-ARGUMENT...]: every sample in a leaf of shadow.c has exactly its true callers.
shadow_holds() {
	local right wrong
	read -r right wrong < <(ovprof export --format folded --no-inline 'symbol:leaf_*' "$@" | awk -F'[; ]' '{
		hash = 0
		for (i = NF - 2; $i ~ /^step_[0-5]$/; i--) {}
		is_rooted = $i ~ /^run/ && $2 != "[cut]"
		for (i++; i < NF - 1; i++) hash = (hash * 7 + substr($i, 6) + 1) % 31
		if (is_rooted && $(NF - 1) == "leaf_" hash) right += $NF; else { wrong += $NF; print >"/dev/stderr" }
	} END { print right + 0, wrong + 0 }')
	holds "$right > 200 && $wrong == 0"
}
