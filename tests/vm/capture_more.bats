#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks from the capture program and the module, on the kernels that only a release needs.

load lib
load ../waits
load capture

@test "Linux 6.12" { copies_whole_stacks 6.12; }
@test "arm64" { CC=aarch64-linux-gnu-gcc copies_whole_stacks 6.1-arm64; }
