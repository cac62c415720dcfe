# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # jq has variables too
# What the tests of automatic stages share.

# record COMMAND...: leaves report.json, out and err.
record() {
	expect_status 0 stagetrace record --force -o run.stg -- "$@"
	stagetrace report --format json run.stg >report.json
}

query() {
	jq -r -L "$ROOT/selftests" "include \"report\"; $1" report.json
}

# expect_rows PATTERN ROW...: the rows whose "MODULE/PROCESS" matches, each with "=" and its frames.
expect_rows() {
	expect_equal "$(query "[modules | .module_name as \$name | .process_profiles[]
		| \"\(\$name)/\(.process_name)=\(.completed)\" | select(test(\"$1\"))] | sort[]")" \
		"$(printf '%s\n' "${@:2}" | LC_ALL=C sort)"
}

# expect_at_least MS PROCESS...: no frame that was timed in those rows of a model took less.
expect_at_least() {
	local name

	for name in "${@:2}"; do
		expect_json report.json "modules | select(.module_name | test(\"^infer\")).process_profiles[]
			| select(.process_name == \"$name\").minimum_latency >= $1"
	done
}
