# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What an event costs the program that emits it. A run that loses an event fails.
. "$(dirname "$0")/lib.sh"

readonly EVENTS=1020000

recorded() {
	stagetrace record --force -o run.stg -- "$BIN/emit" "$1" 2>/dev/null
	stagetrace report --format json run.stg | jq -e ".events == $EVENTS" >/dev/null
}

# Root's session daemon would be the machine's own, so ours belongs to an ordinary user.
lttng_start() {
	AS_USER=(env LTTNG_HOME="$PWD" HOME="$PWD")
	if ((EUID == 0)); then
		chown 65534 .
		AS_USER+=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	cp "$BIN/emit_lttng" .
	"${AS_USER[@]}" lttng-sessiond --no-kernel --quiet &
	for _ in {1..100}; do
		lttng_do list 2>/dev/null && return
		sleep 0.1
	done
	return 1
}

lttng_do() {
	"${AS_USER[@]}" lttng --no-sessiond "$@" >/dev/null
}

lttng_recorded() {
	rm -rf trace
	lttng_do create bench --output="$PWD/trace"
	lttng_do enable-channel --userspace --subbuf-size=1M --num-subbuf=16 wide
	lttng_do enable-event --userspace --channel=wide bench:event
	lttng_do start
	"${AS_USER[@]}" ./emit_lttng
	lttng_do destroy
	babeltrace2 trace --component=sink.utils.counter --params=step=+0 |
		grep -E "^ *$EVENTS Event messages" >/dev/null
}

compare 'event, begin then end' ns '<=2x' 'recorded pairs' floor '"$BIN/emit" floor'
compare 'event, every end fenced' ns '<=2x' 'recorded apart' floor '"$BIN/emit" floor'
compare 'event, as half of a span' ns '<=2x' 'recorded spans' floor '"$BIN/emit" floor'
compare 'event, on the portable clock' ns - 'STAGETRACE_CLOCK=monotonic recorded pairs' \
	floor '"$BIN/emit" floor'
if type lttng-sessiond babeltrace2 &>/dev/null && "$BIN/emit_lttng" >/dev/null; then
	compare 'event, with no recorder' ns '<1' '"$BIN/emit" pairs' LTTng-UST '"$BIN/emit_lttng"'
	lttng_start
	compare 'event, begin then end' ns '<=0.2x' 'recorded pairs' LTTng-UST lttng_recorded
else
	measure 'event, with no recorder' ns '<1' '"$BIN/emit" pairs'
	skip 'event, beside LTTng-UST' 'it is not installed'
fi
