# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For scripts that record shop.c. Source it after tap.sh.

SHOP=$BIN/shop
# shellcheck disable=SC2034 # for the scripts
EVENTS_A_TICK=132

# start_shop TICKS_A_SECOND OPTION...: leaves the recorder's id in RECORDER.
start_shop() {
	rm -f stop ready
	stagetrace record "${@:2}" -- "$SHOP" 0 "$1" >ticks 2>log &
	RECORDER=$!
	wait_until test -e ready
}

# Leaves the number of ticks in TICKS.
stop_shop() {
	touch stop
	wait "$RECORDER" || fail "status $?: $(cat log)"
	# shellcheck disable=SC2034 # for the scripts
	TICKS=$(cat ticks)
}

# report TRACE: into report.json.
report() {
	stagetrace report --format json "$1" >report.json
}

# expect_refusal STATUS REGEX ARGUMENT...: one line, and the command is not started.
expect_refusal() {
	expect_status "$1" stagetrace record "${@:3}" -- touch started
	expect_match err "$2"
	expect_equal "$(wc -l <err)" 1
	[[ ! -e started ]] || fail "the command was started"
}

# metric FILE REGEX: the sum of the samples that match.
metric() {
	awk -v pattern="^stagetrace_$2" '$0 ~ pattern { sum += $NF } END { printf "%.12g\n", sum }' "$1"
}

# metric_reaches FILE REGEX VALUE
metric_reaches() {
	[[ -e $1 ]] && (($(metric "$1" "$2") >= $3))
}

count_files() {
	find "$1" -name '*.stg' | wc -l
}

has_files() {
	[[ -d $1 ]] && (($(count_files "$1") >= $2))
}

free_port() {
	local port

	while port=$((10000 + RANDOM % 20000)) && grep -qi ":$(printf %04x $port) " /proc/net/tcp*; do :; done
	echo $port
}
