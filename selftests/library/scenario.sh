# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For scripts that record scenario.c. Source it after tap.sh.

SCENARIO=$BUILD/selftests/library/scenario

# Leaves the figures of run.stg in report.json.
report() {
	stagetrace report --format json run.stg >report.json
}

# record_scenario NAME [ARGUMENT...]: into run.stg, and then report.
record_scenario() {
	expect_status 0 stagetrace record --force -o run.stg -- "$SCENARIO" "$@"
	report
}

# expect_frames COUNT: just so many went through "work", and nothing else befell any.
expect_frames() {
	expect_json report.json ".lost_events == 0 and (stage(\"work\")
		| [.completed, .dropped, .ongoing, .unknown, .unmatched]) == [$1, 0, 0, 0, 0]"
}

# wait_status STATUS PID
wait_status() {
	local status=0

	wait "$2" || status=$?
	expect_equal $status "$1"
}
