# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# TAP for test scripts. A script defines functions named test_BEHAVIOUR and ends with tap_main.
# Each runs in a subshell under `set -e`, in an empty directory, with the command on PATH.
#
#   ROOT   the source tree        BUILD  the build directory
#   HERE   this area's sources    BIN    this area's programs
#   SANITIZED  set when the build has ASan and UBSan
#   QUICK      set to run only the quick tests
#   RELEASE    set to run the tests that are given to `only_for_release` too

HERE=$(cd "$(dirname "$0")" && pwd)
ROOT=$(cd "$HERE/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
BIN=$BUILD/selftests/$(basename "$HERE")
# The tests start jq thousands of times, and Debian 12's takes ten times as long to start as the one
# that tools/test fetches. Either will do.
export BIN PATH=$BUILD/bin:${XDG_CACHE_HOME:-$HOME/.cache}/stagetrace/conda/jq/bin:$PATH LC_ALL=C.UTF-8

KSFT_SKIP=4

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit $KSFT_SKIP
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
	[[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# expect_match FILE REGEX
expect_match() {
	grep -Eq -- "$2" "$1" || fail "no match for '$2' in: $(cat "$1")"
}

expect_no_match() {
	! grep -Eq -- "$2" "$1" || fail "a match for '$2' in: $(cat "$1")"
}

# expect_status STATUS COMMAND...: its output is left in the files out and err.
expect_status() {
	local status=0

	"${@:2}" >out 2>err || status=$?
	[[ $status == "$1" ]] || fail "status $status, expected $1, from ${*:2}: $(cat err)"
}

# expect_one_line REGEX: on standard error, after expect_status.
expect_one_line() {
	expect_equal "$(wc -l <err)" 1
	expect_match err "$1"
}

# expect_json FILE FILTER: the jq filter, which may use report.jq, gives true and nothing else.
expect_json() {
	local result

	result=$(jq -c -L "$ROOT/selftests" "include \"report\"; $2" "$1")
	[[ $(sort -u <<<"$result") == true ]] || fail "got '$result' from: $2"
}

# need_cases: sets CASES to the traces of other software, which are no part of this tree.
need_cases() {
	CASES=$ROOT/../shared/cases
	[[ -d $CASES ]] || skip "no traces of other software in $CASES"
}

# wait_until COMMAND...: for up to 20 seconds.
wait_until() {
	local deadline=$((SECONDS + 20))

	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*"
		sleep 0.02
	done
}

tap_cleanup() {
	local pid

	for pid in $(jobs -p); do
		kill -KILL "$pid" 2>/dev/null || true
	done
}

# tap_is_quick FUNCTION: neither it nor a function that it calls records, waits, builds, or may skip
# for want of root, a network or a tool. `tools/test quick` runs only such tests.
tap_is_quick() {
	local -A seen=()
	local pending=("$1") body word

	while ((${#pending[@]})); do
		body=$(declare -f "${pending[-1]}" | tail -n +2)
		unset 'pending[-1]'
		[[ $body =~ stagetrace\ (record|top|run|doctor|cycles)($|[^a-z\']) ]] && return 1
		for word in ${body//[^[:alnum:]_-]/ }; do
			case $word in
			skip | sleep | make | sudo | unshare | tools) return 1 ;;
			esac
			[[ -z ${seen[$word]:-} ]] && declare -F -- "$word" >/dev/null && pending+=("$word")
			seen[$word]=1
		done
	done
}

# Prints the first CPU that the tests may run on.
first_cpu() {
	taskset -pc $$ | sed 's/.*: //; s/[-,].*//'
}

# only_for_release TEST...: each takes a whole build of its own, for which the usual run has no time.
only_for_release() {
	declare -F "$@" >/dev/null || fail "not all of these are tests: $*"
	[[ -n ${RELEASE:-} ]] || unset -f "$@"
}

# tap_main [PATTERN]: run the tests whose names hold PATTERN, or all of them.
tap_main() {
	local tests=() name title scratch number=0 failed=0

	for name in $(compgen -A function test_ | grep -- "${1:-}"); do
		[[ -n ${QUICK:-} ]] && ! tap_is_quick "$name" || tests+=("$name")
	done
	echo "TAP version 13"
	echo "1..${#tests[@]}"
	for name in "${tests[@]}"; do
		number=$((number + 1))
		title=${name#test_}
		scratch=$(mktemp -d)
		mkdir "$scratch/work"
		(
			set -eEuo pipefail
			trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
			trap tap_cleanup EXIT
			cd "$scratch/work"
			"$name"
		) >"$scratch/log" 2>&1 </dev/null
		case $? in
		0) echo "ok $number $title" ;;
		"$KSFT_SKIP") echo "ok $number $title # SKIP $(tail -n 1 "$scratch/log")" ;;
		*)
			tail -n 80 "$scratch/log" | sed 's/^/# /'
			echo "not ok $number $title$(tap_is_quick "$name" || echo ' # real delays')"
			failed=1
			;;
		esac
		rm -rf "$scratch"
	done
	return $failed
}
