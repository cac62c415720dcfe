# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What an event costs the program that emits it. A run that loses an event fails.
. "$(dirname "$0")/lib.sh"
. "$ROOT/tools/benchmarks/lttng.bash"

readonly EVENTS=1020000

# recorded MODE [THREADS]
recorded() {
	stagetrace record --force -o run.stg -- "$BIN/emit" "$1" 2>log
	stagetrace report --format json run.stg | jq -e ".events == $EVENTS * ${2:-1}" >/dev/null
}

lttng_recorded() {
	# shellcheck disable=SC2119 # no argument asks for bursts
	lttng_record
	(($(lttng_count) == EVENTS))
}

tracy_build() {
	local prefix

	prefix=$("$ROOT/tools/conda" tracy) && unshare -rn true &&
		c++ -O2 -DTRACY_ENABLE -I"$ROOT/user" -I"$prefix/include/tracy" "$ROOT/tools/benchmarks/emit_tracy.cc" \
			-L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lTracyClient -pthread -o emit_tracy
}

# Only its zones: it would otherwise sample the program, and as root trace the whole machine.
tracy_recorded() {
	TRACY_NO_SYS_TRACE=1 TRACY_ONLY_IPV4=1 TRACY_ONLY_LOCALHOST=1 unshare -rn sh -c 'ip link set lo up && exec ./emit_tracy'
}

beyond_empty_loop() {
	jq -n "$("$@") - $("$BIN/emit" empty)"
}

compare 'event, begin then end' ns '<=1.3x' 'recorded pairs' 'the floor' '"$BIN/emit" floor'
compare 'event, in a queue' ns '<=1.3x' 'recorded apart' 'the floor' '"$BIN/emit" floor'
compare '  whose frames change threads' ns - 'recorded handed' 'the floor' '"$BIN/emit" floor'
compare '  the floor, with a fence at each end' ns - '"$BIN/emit" fenced' 'the floor' '"$BIN/emit" floor'
compare 'event, as half of a span' ns '<=1.3x' 'recorded spans' 'the floor' '"$BIN/emit" floor'
compare 'event, on the portable clock' ns - 'STAGETRACE_CLOCK=monotonic recorded pairs' \
	'the floor' '"$BIN/emit" floor'
compare 'event, with 2 threads' ns '<=1.1x' 'recorded threads 2' 'one' 'recorded pairs'
compare '  the floor, with 2 threads' ns - '"$BIN/emit" floors' 'one' '"$BIN/emit" floor'
compare 'event, with 1,024 streams' ns '<=1.1x' 'recorded streams' 'one' 'recorded pairs'
measure 'no recorder, beyond an empty loop' ns '<1' 'beyond_empty_loop "$BIN/emit" pairs'
compare 'reading the timebase' ns '<=1.2x' '"$BIN/timebase" library' 'the instruction' '"$BIN/timebase" bare'
if tracy_build 2>log; then
	compare 'event, begin then end' ns '<=0.8x' 'recorded pairs' "half of Tracy's zone" tracy_recorded
	compare '  the counter alone' ns - '"$BIN/timebase" bare' "half of Tracy's zone" tracy_recorded
else
	skip 'event, beside Tracy' 'it needs micromamba, a C++ compiler and user namespaces'
fi
if lttng_is_installed; then
	lttng_start
	compare 'event, begin then end' ns '<=0.125x' 'recorded pairs' LTTng-UST lttng_recorded
	compare 'event, in a queue' ns '<=0.125x' 'recorded apart' LTTng-UST lttng_recorded
else
	skip 'event, beside LTTng-UST' 'it is not installed'
fi
