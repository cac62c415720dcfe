#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# tools/reruns' own sums. Its figures depend on the machine, so no test asserts on real ones.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# judge SUBJECT <VERDICTS
judge() {
	# shellcheck source=/dev/null
	. "$ROOT/tools/reruns.d/$1.sh"
	tabulate
}

repeat() {
	seq "$1" | sed "s|.*|$2|"
}

test_a_refusal_counts_against_the_nine_in_ten() {
	{ repeat 9 'right 1 -2 30 0 same 1 -20' && echo 'refused 2 why'; } >verdicts
	expect_status 0 judge what-if <verdicts
	expect_match out '^Of 10 pipelines, 9 had both'
	expect_match out '^With the rate of OVERALL .*: 0 had both'
	expect_match out '^Error of the latency: median 30%'
	echo 'wrong 3 40 - 0 other 40 40' >>verdicts
	expect_status 1 judge what-if <verdicts
}

test_the_gate_may_fail_two_equal_pairs_and_miss_five_slower_stages_in_a_hundred() {
	{ repeat 93 '1 passed caught' && repeat 5 '2 passed missed' && repeat 2 '3 failed caught'; } >verdicts
	expect_status 0 judge diff <verdicts
	expect_match out '^Of 100 stages that were 20% slower, 95 were named'
	expect_status 1 judge diff < <(sed '1s/passed/failed/' verdicts)
	expect_status 1 judge diff < <(sed '1s/caught/missed/' verdicts)
}

tap_main "$@"
