#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for bash
# Python frames, for longer than the recorder remembers code or a process that has ended.

load ../lib
load ../python

@test "a child keeps its frames long after its parent has exited" {
	knows_its_stacks forks 40 bash -c '"$@" | cat' - /usr/bin/python3
	holds "$(stack_percent ';forks;(left|right);hot') > 99"
	holds "$(stack_percent ';forks;right;hot' time:-10s..) > 99"
}
