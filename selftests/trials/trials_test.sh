#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A few of tools/trials' seeds: those whose fault no load on the machine can outweigh.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../../tools/trial/draw.sh
. "$ROOT/tools/trial/draw.sh"

# The pipelines end without being taken down, since some of them hang.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0

trials() {
	BUILD=$BUILD "$ROOT/tools/trials" -o results "$@"
}

# seed_of FAMILY FAULT: the first that draws them.
seed_of() {
	local seed family fault

	for seed in {1..999}; do
		draw "$seed" >/dev/null
		[[ "$family $fault" != "$*" ]] || break
	done
	echo "$seed"
}

test_the_first_finding_names_the_planted_fault() {
	trials "$(seed_of gstreamer hang)" "$(seed_of gstreamer preroll)" "$(seed_of library hang)" \
		"$(seed_of ffmpeg stop)" >out || fail "$(cat out)"
	expect_match out '^all +4 +4 +0 +0$'
}

# The stage wants two thirds of a CPU and may have a tenth, which it gets even on a busy machine.
test_a_real_cpu_quota_is_found() {
	local status=0

	# shellcheck disable=SC2016 # for the inner shell
	bash -c '. "$0/tools/trial/prelude.sh" "$1"; quota 10; record "$programs/marked" 4 "burn detect 22000 0" 1 33333 detect:0:1:drop' \
		"$ROOT" "$BUILD" 2>err || status=$?
	((status != 4)) || skip "this user may not make a cgroup with a CPU quota"
	stagetrace report run.stg --format json >report.json
	expect_json report.json 'any(.findings[]; [.kind, .cause, .module_name] == ["bottleneck", "throttled", "detect"])'
}

test_a_seed_always_draws_the_same_trial() {
	expect_equal "$(draw 7)" "$(RANDOM=1 && draw 8 >/dev/null && draw 7)"
	[[ $(draw 7) != "$(draw 8)" ]]
}

# answer KIND: a build whose command records nothing, and always has that finding.
answer() {
	mkdir -p mock/bin
	printf '#!/bin/sh\necho %q\n' "{\"findings\": [{\"kind\": \"$1\"}]}" >mock/bin/stagetrace
	chmod +x mock/bin/stagetrace
	BUILD=$PWD/mock
}

test_a_wrong_finding_fails_the_run_and_an_unknown_one_does_not() {
	local seed

	seed=$(seed_of library hang)
	answer healthy
	expect_status 1 trials "$seed"
	expect_match out '^hang +1 +0 +0 +1$'
	expect_match "results/$seed/run.sh" 'marked.*hang'
	answer unknown
	expect_status 0 trials "$seed"
	expect_match out '^hang +1 +0 +1 +0$'
}

tap_main "$@"
