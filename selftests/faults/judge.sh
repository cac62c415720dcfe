# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # for the other files of tools/faults
# What all trials share: seeded choices, and what makes an outcome right.
#
# A trial describes itself in CASE, and then either calls wrong or leaves its OUTCOME:
#   exact    every figure equals the program's own count
#   counted  events were lost, and recorded plus lost equals emitted
#   marked   the trace says that it is incomplete, and no figure is too high
#   refused  status 1, with a message that names the cause

EMITTER=$BUILD/selftests/faults/emitter
INJECT_SO=$BUILD/selftests/faults/inject.so
# The warnings of a trace that is incomplete.
MARKS='no end|nothing in it|At least|unknown number|unrecorded|not in place'
export ASAN_OPTIONS=verify_asan_link_order=0:exitcode=99 UBSAN_OPTIONS=exitcode=99

# draw NAME LOW HIGH: not from RANDOM, which differs between versions of bash.
draw() {
	DICE=$(((DICE ^ DICE >> 29 & 0x7ffffffff) * 6364136223846793005 + 1442695040888963407))
	printf -v "$1" %d $(($2 + (DICE >> 33 & 0x7fffffff) % ($3 - $2 + 1)))
}

# pick NAME WORD...
pick() {
	local index

	draw index 2 $#
	printf -v "$1" %s "${!index}"
}

wrong() {
	echo "$CASE: $*" | head -n 20
	exit 1
}

# pause MILLISECONDS
pause() {
	sleep "$1e-3"
}

# inject WORD...: leaves in INJECTOR a prefix for the command that is to suffer it.
inject() {
	INJECTOR=(env "LD_PRELOAD=$INJECT_SO" "INJECT=$*")
	CASE+=", $*"
}

# inject_into_program WORD...: the same, around the program and beside the library that it is given.
inject_into_program() {
	CASE+=", $*"
	# shellcheck disable=SC2016 # expanded by that shell
	AROUND_PROGRAM=(env "INJECT=$*" sh -c 'LD_PRELOAD=$0:${LD_PRELOAD:-} exec "$@"' "$INJECT_SO")
}

# judge_refusal STATUS FILE CAUSES
judge_refusal() {
	(($1 == 1)) || wrong "status $1: $(<"$2")"
	grep -Eq "^stagetrace: .*($3)" "$2" || wrong "no message names the cause: $(<"$2")"
	OUTCOME=refused
}

# read_ledger FILE
read_ledger() {
	CALLED=0 RETURNED=0 ENDS=0 DROPS=0 FINISHED_THREADS=0
	[[ ! -s $1 ]] || read -r CALLED RETURNED ENDS DROPS FINISHED_THREADS < <(od -An -tu8 -w40 "$1")
}

# read_report FILE: into GOT, as "events" or "work.dropped". jq would take most of a trial's time.
read_report() {
	local key value stage=

	declare -gA GOT=()
	while read -r key value; do
		[[ $key != module_name ]] || stage=$value.
		GOT[$stage$key]=${GOT[$stage$key]-$value}
	done < <(grep -E '"(.*events|.*_gaps|finished|module_name|completed|dropped|m..imum_latency)"' "$1" |
		tr -d '":,')
}

# judge_report WARNINGS [OPEN [PARTIAL]]: GOT against the ledger. The frames that a killed program
# had OPEN may count as dropped. A PARTIAL trace leaves out some of the time on purpose.
judge_report() {
	local events=${GOT[events]} lost=${GOT[lost_events]}
	local completed=${GOT[work.completed]:-0} dropped=${GOT[work.dropped]:-0}
	local sums="$events recorded and $lost lost of $RETURNED to $CALLED emitted"

	((events + lost <= CALLED)) || wrong "$sums"
	((completed <= ENDS && dropped <= DROPS + ${2:-0})) ||
		wrong "$completed completed and $dropped dropped, of $ENDS and $DROPS"
	[[ ${GOT[timed.completed]:-0} == 0 || ${GOT[timed.minimum_latency]}:${GOT[timed.maximum_latency]} == 3:3 ]] ||
		wrong "spans of 3 ms took ${GOT[timed.minimum_latency]} to ${GOT[timed.maximum_latency]}"
	((!lost)) || grep -q ' lost in ' "$1" || wrong "no warning of $sums"

	if ((events + lost < RETURNED)); then
		[[ -n ${3:-} ]] || grep -Eq "$MARKS" "$1" ||
			wrong "$sums, and no warning of the rest: $(<"$1")"
		OUTCOME=marked
	elif ((lost)); then
		OUTCOME=counted
	else
		((CALLED > RETURNED || completed == ENDS && dropped >= DROPS)) ||
			wrong "$completed completed and $dropped dropped, of $ENDS and $DROPS"
		OUTCOME=exact
	fi
}
