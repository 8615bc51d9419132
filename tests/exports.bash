# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # variables are for those who load this
# The recordings that cli/export, heavy/pprof and heavy/firefox export.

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

use_waits() {
	make_recording <<-'END'
		event wall-clock unit=ns period=1000000
		process server pid=10
		30 main;work state=running
		2 main;wait;vmlinux!schedule state=sleeping weight=50000000
		1 main;wait;vmlinux!schedule state=blocked weight=7000000
		thread helper tid=11
		4 work state=runnable truncated=stack-size
	END
}

# A real recording of chain.c, whose line 24 spins in hot(), which is inlined into outer().
use_inlined_chain() {
	compile chain chain.c -DINLINED
	record -g ./chain
	hot_samples=$(json '[.rows[] | select(.line // "" | endswith("chain.c:24")).samples] | add' --by line)
	holds "$hot_samples > 0"
}
