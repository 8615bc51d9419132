#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Python frames of the versions that the distribution lacks, and py-spy as an oracle. scripts/check
# installs both if it has micromamba.

load ../lib
load ../python

pythons=$build/../pythons

# agrees_with_py_spy PYTHON: py-spy prints names without their classes, and paths with directories.
# It also shows the frame that 3.13 puts around __init__, which sys._getframe() does not.
agrees_with_py_spy() {
	[[ -x $pythons/3.12/bin/py-spy ]] || skip "needs py-spy, which needs micromamba"
	"$pythons/3.12/bin/py-spy" record -r 200 -f raw -o spied -- "$1" "$frames_py" shapes 0.15 >/dev/null || [[ -s spied ]]
	record_python "$1" "$frames_py" shapes 0.03
	equal "$(python_stacks spin | sed -E 's/:([0-9]+):[^;]*\./:\1:/g' | sort -u)" \
		"$(perl -ne 'next unless s/;spin \(.*//; s/;__init__ \(__init__\)//; s{([^;]+) \((?:[^;]*/)?([^;/]+:\d+)\)}{$2:$1}g; print' spied | sort -u)"
}

passes_all() {
	local python=$pythons/$1/bin/python3
	[[ -x $python ]] || skip "needs Python $1, which needs micromamba"
	splits_by_caller "$python"
	interleaves_native_frames "$python"
	never_invents_a_caller "$python"
	knows_its_stacks threads 0.05 "$python"
	knows_its_stacks replaced 0.3 "$python"
	has_sleepers "$python"
}

@test "Python 3.12" { passes_all 3.12; }
@test "Python 3.13" { passes_all 3.13; }
@test "Python 3.14" { passes_all 3.14; }
@test "Python 3.14 without the GIL" { passes_all 3.14t; }

@test "functions and lines agree with py-spy's" {
	agrees_with_py_spy /usr/bin/python3
	agrees_with_py_spy "$pythons/3.13/bin/python3"
}
