# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The tests of one guest. It boots once and runs inside.sh. Each test that ran there becomes a test
# here, and the functions below check the files that it left in $OUT.
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
. "$ROOT/tools/guests/guests.sh"

test_boots_and_finishes_with_no_kernel_warning() {
	((BOOT_STATUS == 0)) || fail "$(cat "$OUT/run.log")"
}

# relay PROGRAM NUMBER: the result of one test, with what it printed.
relay() {
	local result

	result=$(grep -E "^(not )?ok $2 " "$OUT/$1.tap") || fail "it never ran: $(tail "$OUT/$1.tap")"
	[[ $result != *'# SKIP'* ]] || skip "${result#*# SKIP}"
	[[ $result == ok* ]] || fail "$(sed -En "/^(1\.\.|(not )?ok $(($2 - 1)) )/,/^not ok $2 /p" "$OUT/$1.tap")"
}

# The plan says how many tests a program has, even if it died before it named them.
relay_all() {
	local file program number planned name

	for file in "$OUT"/*.tap; do
		[[ -f $file ]] || continue
		program=$(basename "$file" .tap)
		planned=$(sed -n 's/^1\.\.//p' "$file")
		for ((number = 1; number <= ${planned:-1}; number++)); do
			name=$(sed -En 's/^# +RUN +[a-z_]+\.([a-z0-9_]+) .*/\1/p' "$file" | sed -n "${number}p")
			eval "test_${program}_${name:-$number}() { relay $program $number; }"
		done
	done
}

# guest_main GUEST [PATTERN]
guest_main() {
	guest_describe "$1" || exit
	OUT=$BUILD/guests/results/$1
	rm -rf "$OUT"
	mkdir -p "$OUT"
	BUILD=$BUILD "$ROOT/tools/guests/run" "$1" "$HERE/inside.sh" "$OUT" >"$OUT/run.log" 2>&1
	BOOT_STATUS=$?
	relay_all
	tap_main "${2:-}"
}
