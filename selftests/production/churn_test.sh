#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A program that opens and closes more streams than any table holds.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# In bursts that stay within what a program may hold open, and in all more than the recorder has ids.
test_each_of_many_connections_keeps_its_own_name_in_the_dump() {
	stagetrace record -o run.stg -- sh -c "for first in 0 1 2 3 4 5 6; do
		$BIN/reconnect \$((first * 10000 + 10000)) \$((first * 10000)) 2; sleep 0.15; done" 2>/dev/null
	stagetrace report run.stg --streams --format csv >report.csv
	# One in eight drops its last frame.
	expect_equal "$(grep -cE ',"session[0-9]+",2,(2,0|1,1),0,0,0,' report.csv)" 70000
	stagetrace report run.stg --stream session69999 --format json >report.json
	expect_json report.json 'stage("work").completed == 2'
}

test_a_dump_with_more_rows_than_a_profile_holds_opens() {
	awk 'BEGIN {
		for (stage = 0; stage < 20; stage++)
			print "stage nvr stage" stage, "PROCESS"
		for (i = 1; i <= 14000; i++) {
			for (stage = 0; stage < 20; stage++)
				print i "ms span", stage, "session" i, 0, "10us"
			print i "ms close session" i
		}
	}' | make_dump >run.stg
	stagetrace report run.stg --format csv --streams >report.csv
	expect_match report.csv '^"nvr","stage19","PROCESS",,14000,14000,'
	expect_match report.csv '^"nvr","stage19","PROCESS","session14000",1,1,'
	expect_equal "$(awk -F, '$2 == "\"stage19\"" && $4 { sum += $6 } END { print sum }' report.csv)" 14000
	expect_equal "$(stagetrace export run.stg | grep -c '"ph":"X"')" 280000
}

test_a_live_stream_gets_a_path_after_thousands_of_closed_ones() {
	awk 'BEGIN {
		print "stage nvr decode PROCESS\nstage nvr detect PROCESS"
		for (i = 1; i <= 5300; i++) {
			stream = i <= 5000 ? "session" i : "door"
			print 10 * i "ms span 0", stream, i, "1ms"
			print 10 * i + 2 "ms span 1", stream, i, "2ms"
			if (i <= 5000)
				print 10 * i + 3 "ms close", stream
		}
	}' | make_dump | stagetrace report - >text
	expect_match text '^  door: decode -> detect +300 +0 +3.00 ms'
}

tap_main "$@"
