# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # jq has variables too
# What the tests of --stacks share.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

export PATH=$BIN:$PATH

# record NAME ARGUMENT...: leaves NAME.stg, .json, .folded, .out and .err. It runs $THROUGH a wrapper.
record() {
	# shellcheck disable=SC2086 # a command with its arguments, or nothing
	${THROUGH:-} stagetrace record --stacks -o "$1.stg" "${@:2}" >"$1.out" 2>"$1.err" || fail "$(cat "$1.err")"
	report "$1" "$1.stg"
}

# report NAME ARGUMENT...
report() {
	stagetrace report "${@:2}" --format json >"$1.json"
	stagetrace report "${@:2}" --format folded >"$1.folded"
}

# expect_figures NAME FILTER: as expect_json. $truth is what the program printed.
expect_figures() {
	expect_json "$1.json" 'def share($name): [.functions[] | select(.function_name == $name)]
			| { running: (map(.running) | add // 0), waiting: (map(.waiting) | add // 0) };
		def ms($name): share($name).running * (.stacks.running + .stacks.waiting);
		'"$(grep '^{' "$1.out" 2>/dev/null || echo null) as \$truth | $2"
}
