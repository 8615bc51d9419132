#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks from the capture program and the module, on the oldest and the newest kernel.

load lib
load ../waits
load capture

@test "Linux 6.1" { copies_whole_stacks 6.1; }
@test "the newest kernel" { copies_whole_stacks latest; }
