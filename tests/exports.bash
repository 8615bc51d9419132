# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The recordings that cli/export and heavy/pprof export.

use_recording() {
	make_recording <<-'END'
		event cpu-clock period=1000000
		event page-faults period=1
		process split
		200 main;heavy cpu=0
		100 main;heavy cpu=1
		100 main;light
		7 main
		process tasks
		3000 main;touch event=page-faults every=10us
		20 main;touch
	END
}

use_awkward_names() {
	make_recording <<-'END'
		process "(1) a\x0afn=b\xff"
		30 "main;(2) x\x0acalls=1 \x1b"
		12 main
	END
}
