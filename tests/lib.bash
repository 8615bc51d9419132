# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # bats sets status, output and stderr
# Helpers for the bats tests. Each test has its own directory and its own HOME.

bats_require_minimum_version 1.5.0

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
programs=$tests/programs
build=${OVPROF_BUILD:?run the tests with scripts/check}
export PATH=$build:$build/oprofile:$build/tests/tools:$build/../tools:$PATH
export PERF_CONFIG=$tests/perfconfig
unset OVPROF_SESSION_DIR DEBUGINFOD_URLS COLUMNS SUDO_UID SUDO_GID XDG_CACHE_HOME
# So that a binary which a test replaces is gone. A file that wants the cache unsets this.
export OVPROF_CACHE_SIZE=0

# shellcheck source=tests/failures.bash
source "$tests/failures.bash"
# shellcheck source=tests/stacks.bash
source "$tests/stacks.bash"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup} HOME=$PWD/home
	mkdir -p "$HOME"
}

teardown() {
	[[ -z ${browser:-} ]] || stop_browser
	if [[ -n ${scratch:-} ]]; then
		mv "$scratch/.sanitizer" "$failures"
		rm -rf "$scratch"
	fi
	check_for_failures
}

wait_until() {
	local tries
	for ((tries = 0; tries < 600; tries++)); do
		may_fail "$@" &>/dev/null && return
		sleep 0.05
	done
	fail "timed out waiting for: $*"
}

# A skip asks the machine or another tool, and never ovprof, whose fault would then pass for a skip.
need_root() { ((EUID == 0)) || skip "needs root"; }
need_x86() { [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"; }
need_kernel_samples() { ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) < 2)) || skip "may not see the kernel"; }
need_breakpoints() { perf stat -e mem:0x1000:xu true 2>&1 | grep -qE '^ *0 +mem:' || skip "this machine has no breakpoints"; }
need_bpf() {
	grep -q 'define HAVE_BPF' "$build/config.h" || skip "built without BPF"
	((16#$(awk '/^CapEff/ { print $2 }' /proc/self/status) >> 39 & 1)) || skip "needs CAP_BPF"
	perf stat -e bpf-output true &>/dev/null || skip "this kernel's BPF programs cannot write to perf's rings"
	need_linux 6.1
}
need_linux() { printf '%s\n' "$1" "$(uname -r)" | sort -CV || skip "needs Linux $1"; }

compile_afresh() { "${CC:-gcc}" -O2 -g -D_GNU_SOURCE -pthread -o "$1" "$programs/$2" "${@:3}"; }

# compile OUTPUT SOURCE [FLAG...]: the program comes from a cache, unless a flag may name a file, write a
# second file or give a different result each time.
compile() {
	local cache=${OVPROF_PROGRAM_CACHE:-$BATS_RUN_TMPDIR} key="${CC:-gcc} ${*:2}"
	local flags='-[DUOfm][-A-Za-z0-9_=]+|-g[0-9]|-gdwarf-[0-9]|-static(-pie)?|-(no-)?pie|-shared|-s|-Wl,--build-id(=none)?'
	if [[ ! $key =~ ^[^/\ ]+\ [^/\ ]+(\ ($flags))*$ ]]; then
		compile_afresh "$@"
		return
	fi
	if [[ ! -e $cache/$key ]]; then
		(cd "$cache" && compile_afresh "new-$BASHPID" "${@:2}" && mv "new-$BASHPID" "$key") || return
	fi
	cp --remove-destination -- "$cache/$key" "$1"
}

record() { ovprof record -q -e cpu-clock "$@"; }

# Starts `split` for the rest of the test, on about a tenth of a CPU. Its process id is then in $job.
start_job() {
	mkdir -p "$BATS_TEST_TMPDIR.job"
	compile "$BATS_TEST_TMPDIR.job/split" split.c
	background "$BATS_TEST_TMPDIR.job/split" 600000 5
	# shellcheck disable=SC2034 # for the caller
	job=$pid
}

# Moves to a directory that the user nobody can use, with a copy of ovprof.
enter_shared_directory() {
	need_root
	scratch=$(mktemp -d /tmp/ovprof-test.XXXXXX)
	chmod 777 "$scratch"
	mkdir -m 777 "$scratch/.sanitizer"
	log_sanitizers_to "$scratch/.sanitizer/report"
	cp "$build/ovprof" "$scratch"
	cd "$scratch" || return
}

as_user() { setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"; }
as_nobody() { as_user 65534 "$@"; }

# ask_for_json VERB FILTER [ARGUMENT...]
ask_for_json() {
	local answer
	answer=$(ovprof "$1" --format json "${@:3}") || return
	[[ -n $answer ]] || fail "nothing from: ovprof $1 ${*:3}" || return
	checked jq -r "$2" <<<"$answer"
}

# These take a report's arguments last.
json() { ask_for_json report "$@"; }
info() { ask_for_json info "$@"; }
top_symbol() { json '.rows[0] // error("there are no rows") | .symbol' "$@"; }
samples_of() { json "[.rows[] | select(.symbol == \"$1\").samples] | add // 0" "${@:2}"; }
percent_of() { json "[.rows[] | select(.symbol == \"$1\").percent] | add // 0" "${@:2}"; }

# The percentage of samples whose folded stack matches an extended regular expression.
stack_percent() {
	ovprof export --format folded "${@:2}" | PATTERN=$1 awk '
		{ all += $NF; count = $NF; sub(/ [0-9]+$/, ""); if ($0 ~ ENVIRON["PATTERN"]) hit += count }
		END { if (!all) exit 1; print 100 * hit / all }' || fail "there are no stacks in: ${*:2}"
}

# The first event's samples on those lines of an annotation that match an extended regular expression.
samples_on() {
	ovprof annotate "${@:2}" | grep -E "$1" | awk '$1 ~ /%$/ { gsub(",", "", $2); all += $2 } END { print all + 0 }'
}

# Asserts arithmetic, such as "$a > 0.9 * $b ^ 2". A missing operand, null or a division by 0 fails.
holds() {
	perl -e 'use warnings FATAL => "all"; $_ = shift;
		die "an operand is missing\n" if m{(^|[-+*/^(<>=&|])\s*[-+*/<]\s};
		die "$& is not a number\n" if /\b(?!(abs|exp|int|log|sqrt)\()[a-z_]\w*/i;
		s/\^/**/g; s/(?<![\w.])0+(?=\d)//g;
		my $true = eval; die $@ if $@; exit !$true' -- "$1" || fail "does not hold: $1"
}

# What a failed command or a mistyped field gives is no value, so it fails every comparison.
has_value() { [[ ! $1 =~ ^([][:space:],[]|null)*$ ]] || fail "expected a value, got '$1'. See is_empty and is_null."; }
equal() { [[ $# == 2 && $1 == "$2" ]] || fail "expected '$2', got '$1'" && has_value "$1"; }
contains() { has_value "$1" && { [[ -n $2 && $2 != null && $1 == *"$2"* ]] || fail "expected '$2' in: $1"; }; }
lacks() { has_value "$1" && { [[ $2 != null && $1 != *"$2"* ]] || fail "did not expect '$2' in: $1"; }; }
is_empty() { [[ $# == 1 && -z $1 ]] || fail "expected nothing, got '$*'"; }
is_null() { [[ $* == null ]] || fail "expected null, got '$*'"; }

# split_is A B SHARE: A is that share of A + B, within five standard errors and one point.
split_is() {
	holds "$1 + $2 >= 200 && ($1 / ($1 + $2) - $3) ^ 2 < (5 * sqrt($3 * (1 - $3) / ($1 + $2)) + 0.01) ^ 2"
}

# refuses STATUS TEXT COMMAND...: it exits so, says TEXT, and prints no result.
refuses() {
	run --separate-stderr "-$1" "${@:3}" || fail "expected status $1, got $status" || return
	contains "$stderr" "$2" && is_empty "$output"
}

# survives COMMAND...: it neither crashes nor hangs, and its usage is right.
survives() {
	local code=0
	command timeout 60 "$@" >/dev/null 2>survives.err || code=$?
	((code <= 1)) || fail "status $code from $*: $(<survives.err)"
}

# damage FILE SEED COUNT [OFFSET LENGTH]: overwrites COUNT bytes, the same ones for the same seed.
damage() {
	perl -e 'my ($path, $seed, $count, $offset, $length) = @ARGV; srand $seed;
		open my $file, "+<", $path or die; $length ||= -s $path;
		for (1 .. $count) { seek $file, $offset + int rand $length, 0; print $file chr int rand 256 }' "$@"
}

build_id() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }

libc_debug_file() {
	local id
	id=$(build_id "$(gcc -print-file-name=libc.so.6)")
	echo "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
}

# agrees_with_llvm DEBUG-FILE: the same lines and inlined functions at 10,000 addresses in its code.
agrees_with_llvm() {
	local start size
	read -r start size < <(readelf -SW "$1" 2>/dev/null | sed -n 's/.* \.text  *[A-Z]*  *\([^ ]*\) [^ ]* \([^ ]*\).*/\1 \2/p')
	perl -e 'no warnings; srand 1; printf "0x%x\n", hex($ARGV[0]) + int rand hex $ARGV[1] for 1 .. 10000' "$start" "$size" >addresses
	dump_lines "$1" <addresses >ours
	llvm-symbolizer --output-style=JSON --basenames --obj="$1" <addresses | jq -r '
		(.Symbol | length) as $n | [.Address, (.Symbol | to_entries[] |
			(if .key == $n - 1 then "-" else .value.FunctionName end),
			(if .value.Line == 0 then "0" else "\(.value.FileName):\(.value.Line)" end))] | join(" ")' >theirs
	sed -i 's/ [^ ]*:0\b/ 0/g' ours
	diff ours theirs | head -n 20
	cmp -s ours theirs
	holds "$(wc -l <ours) == 10000 && $(awk 'NF > 3' ours | wc -l) > 1000"
}
