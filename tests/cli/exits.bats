#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Reports on a guest's exits, and the options that kvm-exits refuses. vm/exits records them.

load ../lib

make_exits() {
	make_recording "$@" <<-'END'
		run target="the whole system"
		event kvm-exits
		event cpu-clock
		5 main event=cpu-clock
		at 2s
		domain web
		3 vmlinux!idle exit=hlt weight=250000000
		1000 vmlinux!notify exit=io weight=150000
		500 vmlinux!notify exit=npf weight=199000
		segment
		domain db
		2000 vmlinux!notify exit="PF excp" weight=250
	END
}

by_exit() { ovprof report --format csv --by domain,exit event:kvm-exits "$@"; }

@test "the report by exit has the count, the time, the mean and the share" {
	make_exits ovprof.db
	equal "$(ovprof report --by exit event:kvm-exits | tail -n 5 | tr -s ' ' | sed 's/^ //')" "percent exits time mean exit
75.00% 3 750.00 ms 250.00 ms hlt
15.00% 1,000 150.00 ms 150.00 us io
9.95% 500 99.50 ms 199.00 us npf
0.05% 2,000 500.00 us 250 ns PF excp"
	contains "$(ovprof report --by domain | tr -s ' ')" "99.95% 1,503 999.50 ms 665.00 us - web"
	lacks "$(ovprof report --by event)" mean
	contains "$(by_exit)" "kvm-exits,1000,150000000,15.0000,web,io"
	contains "$(ovprof info)" "kvm-exits: 3,503 exits, which took 1.00 s"
}

@test "exit: selects by name, in any letter case" {
	make_exits ovprof.db
	equal "$(samples_of notify exit:IO) $(samples_of notify 'exit:*excp,npf') $(json .samples exit-exclude:hlt event:kvm-exits)" "1000 2500 3500"
	refuses 1 "The values of exit: are hlt, io, npf, PF excp" ovprof report exit:cpuid
}

@test "exports, merges and archives keep the reason" {
	mkdir oprofile_data
	make_exits ovprof.db
	contains "$(ovprof export --format folded event:kvm-exits)" "web/app;notify;[exit io] 150000000"
	equal "$(ovprof export --format samples | jq -r 'select(.weight == 199000).exit' | uniq -c | xargs)" "500 npf"
	ovprof export -o exits.pb.gz
	gzip -dc exits.pb.gz | grep -aq 'PF excp'
	ovprof export -o exits.html
	grep -qE '"exit": \[.*"PF excp"' exits.html

	cp ovprof.db oprofile_data
	oparchive -o archive domain:web
	equal "$(by_exit --session-dir archive)" "$(by_exit domain:web)"

	# A guest's own timer replaces the host's timer, and none of the exits.
	printf '%s\n' 'run host=web target="the whole system"' 'event cycles' '6000 vmlinux!work' | make_recording web.db
	ovprof merge -o merged.db ovprof.db web=web.db
	equal "$(by_exit -i merged.db)" "$(by_exit)"
}

@test "kvm-exits is listed, and refuses what it cannot do" {
	need_x86
	contains "$(ovprof events exit 2>&1)" kvm-exits
	refuses 2 "takes no rate" ovprof record -e kvm-exits -F 99 true
	refuses 2 "takes no rate" ovprof record -e KVM-EXITS/period=5/,cpu-clock true
	refuses 2 "cannot be in a group" ovprof record -e '{cpu-clock,kvm-exits}' true
	refuses 2 "takes no modifiers" ovprof record -e kvm-exits:k true
	refuses 2 "takes no -C" ovprof record -e kvm-exits -C 0 true
	refuses 2 "given twice" ovprof record -e kvm-exits,kvm-exits true
	refuses 2 "--source kmod cannot record kvm-exits" ovprof record --source kmod -e kvm-exits true
	refuses 2 "not counted" ovprof count -e kvm-exits true
	[[ ! -e ovprof.db ]]
}
