# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # bats sets its own variables
# Makes every unexpected failure fail its test. The shell drops the status of a command in $(...), in
# a pipeline or in the background, so failures are written to a directory that teardown reads.

failures=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}.failures
mkdir -p "$failures" "$BATS_FILE_TMPDIR.failures"

# Sanitizers report to files, so that a daemon's reports count too. GCC's UBSan still writes to stderr,
# so it aborts, and ASan logs the abort. Status 99 cannot pass for an error that a test expects.
log_sanitizers_to() {
	export ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1:handle_abort=1:log_path=$1
	export UBSAN_OPTIONS=exitcode=99:abort_on_error=1:log_path=$1
	export TSAN_OPTIONS=exitcode=99:allocator_may_return_null=1:log_path=$1
}
log_sanitizers_to "$failures/sanitizer"

note_failure() { echo "$*" >>"$failures/shell"; }

fail() {
	echo "$*" >&2
	[[ ${expected_rc:-0} != 0 ]] || note_failure "$*"
	return 1
}

# may_fail COMMAND...: an error is allowed, but a crash or a time-out is not. Prefer `run -STATUS`.
may_fail() {
	# This is the variable in which bats keeps the status that `run` expects, with -1 for `run !`.
	local expected_rc=-1
	"$@"
}

# checked PROGRAM [ARGUMENT...]: runs it, and notes a status that the test did not expect.
checked() {
	local code=0
	command "$@" || code=$?
	if ((code == 0 || code == ${expected_rc:-0} || (${expected_rc:-0} == -1 && code < 99))); then
		return $code
	fi
	# SIGPIPE is how `| head` ends a program.
	[[ $code == 141 && -p /dev/stdout ]] || note_failure "status $code from: $*"
	return $code
}

runs_ovprof() { [[ " $* " =~ [\ /]ovprof(d|-sim)?\  ]]; }

for program in ovprof{,d,-sim} op{annotate,archive,control,erf,help,report} ocount check_derived dump_{kallsyms,lines,stacks,symbols} verify_kernel make_recording; do
	eval "$program() { checked $program \"\$@\"; }"
done
for program in env prlimit script setpriv timeout unshare; do
	eval "$program() { if runs_ovprof \"\$@\"; then checked $program \"\$@\"; else command $program \"\$@\"; fi; }"
done
unset program

# The processes that end with the test at the latest. A test may add its own.
started=()
# The command line of each background ovprof whose status the test has not asked for, by process id.
declare -gA unawaited=()

# background COMMAND...: its process id is then in $pid.
background() {
	if type -P "$1" >/dev/null; then (exec "$@") 3>&- & else "$@" 3>&- & fi
	pid=$!
	started+=("$pid")
	if runs_ovprof "$@"; then unawaited[$pid]=$*; fi
}

wait() {
	local job
	for job; do
		unset "unawaited[$job]"
	done
	builtin wait "$@"
}

# ends_with STATUS PID: waits for a background command.
ends_with() {
	local code=0
	wait "$2" || code=$?
	((code == $1)) || fail "expected status $1 from process $2, got $code"
}

# Ends what the test started, and fails if anything failed. A file's own teardown must call it.
check_for_failures() {
	local job code
	((${#started[@]} == 0)) || kill -9 "${started[@]}" 2>/dev/null || true
	for job in "${!unawaited[@]}"; do
		code=0
		builtin wait "$job" 2>/dev/null || code=$?
		((code == 0 || code == 137)) || note_failure "status $code from: ${unawaited[$job]}"
	done
	# ASan warns of each allocation that it refuses, which the program then handles.
	code=0
	grep -rhv 'WARNING: AddressSanitizer failed to allocate' "$failures" "$BATS_FILE_TMPDIR.failures" || code=$?
	((code == 1))
}
