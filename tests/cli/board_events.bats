#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The MSC8251's events and their counters, which need no target.

load ../lib

events() { COLUMNS=200 ovprof events --cpu-type msc8251 "$@"; }

@test "encodings are those of the register description" {
	local event value
	while read -r event value; do
		contains "$(events "$event")" "$value"
	done <<-END
		Ref:2 PMLCA1=0x00020000
		c1:0 PMLCA1=0x00400000
		C3:13/threshold=6/ PMLCA3=0x004d0000 PMLCB3=0x00000006
		SRIO_RETRIES PMLCA7=0x00420000
		C5:8/period=10/ PMLCA5=0x04480000
		C8:62 PMLCA8=0x007e0000
		C1:0/chain/ chained to PMC2: PMLCA2=0x00020000
		Ref:5,C1:0 Ref:5 on PMC2
	END
}

@test "clashes and mistakes are named" {
	refuses 2 "C5:3 and C5:8 both need PMC5" events C5:3,C5:8
	refuses 2 "write C5:8" events C5:72
	refuses 2 "C1 to C8" events C9:1
	refuses 2 "up to 63" events C3:13/threshold=64/
	refuses 2 "has no period" events C1:0/chain,period=5/
	refuses 2 "no counter left for Ref:20" events C1:0/chain/,C3:1/chain/,C5:1/chain/,C7:1/chain/,Ref:20
	refuses 2 "Did you mean dma-reads" events dma-raeds
}

@test "a user's table adds and corrects events, however it was saved" {
	printf 'name,event,description,unit\nl2-misses,Ref:17,"Misses, ""all""",events\ndma-reads,C1:4,,\n' >clean.csv
	printf '\xef\xbb\xbfTable 25-37;;\r\n\r\nUnit; EVENT ;Name;Description\r\nEvents;ref:17; l2-misses ;"Misses, ""all"""\r\n;;;\r\n;c1:4;dma-reads\r\n' >saved.csv
	equal "$(events --event-table saved.csv)" "$(events --event-table clean.csv)"
	contains "$(events --event-table clean.csv)" 'Ref:17, Misses, "all"'
	contains "$(events --event-table clean.csv dma-reads)" PMLCA1=0x00440000
	printf 'name\xc2\xa0,event,description\n\xc2\xa0l2-misses,Ref:\xc2\xa017,\xc2\xa0"Misses, ""all"""\ndma-reads\xe3\x80\x80,C1:4\n' >pasted.csv
	equal "$(events --event-table pasted.csv)" "$(events --event-table clean.csv)"
	iconv -f UTF-8 -t UTF-16 clean.csv >wide.csv
	refuses 1 "Save the file as UTF-8" events --event-table wide.csv
	printf 'name,event\na,C1:1\nb,5\n' >bad.csv
	refuses 1 "bad.csv, line 3: the event is Ref:K or CN:K" events --event-table bad.csv
	printf 'name,event\na,C1:1\nA,C1:2\n' >twice.csv
	refuses 1 "A is C1:1 already" events --event-table twice.csv
	refuses 1 "has no row with the headings" events --event-table /dev/null
}

@test "a table is read whole, or refused with its line" {
	refuses_table() {
		printf '%s\n' "${@:2}" >table.csv
		refuses 1 "table.csv, line $1" events --event-table table.csv
	}
	refuses_table "2: a quote is not closed" name,event,description 'a,C1:1,"Open' b,C1:2,Lost
	refuses_table "2: 'and writes' has no column" name,event,description 'a,C1:1,Reads, and writes'
	refuses_table "1: cannot use the event C1:1" a,C1:1 name,event b,C1:2
	refuses_table "3: cannot use the event C1:2" name,event,description a,C1:1, ,,C1:2
	printf '%s\n' name,event a,C1:1 event,name C1:2,b >table.csv
	contains "$(events --event-table table.csv b)" PMLCA1=0x00420000
}
