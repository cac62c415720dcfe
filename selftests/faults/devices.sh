# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # for the other files of tools/faults
# shellcheck disable=SC2154 # draw and pick set their first argument
# Trials of the module, with a device that comes and goes three times. They share one boot of a
# guest, so each is run twice with its seed: to add its line to SCRIPT, and later to be judged.

GUEST=${GUEST:-x86_64}

# devices_boot SCRIPT DIRECTORY
devices_boot() {
	cat "$ROOT/selftests/faults/devices_inside.sh" "$1" >"$1.whole"
	EXTRA=$INJECT_SO TIME_LIMIT=$((300 + 30 * $(wc -l <"$1"))) CHECKS='' \
		"$ROOT/tools/guests/run" "$GUEST" "$1.whole" "$2" >"$1.log"
}

# The simulator's jobs take 1 ms and then 4 ms. A ring that is full loses the gauges' samples too.
devices_judge_report() {
	local least most events lost samples

	read -r least most < <(awk '{ least += $1; most += $2 } END { print least + 0, most + 0 }' truth)
	read -r events lost samples < <(jq -r '"\(.events) \(.lost_events) \(.duration / 50 + 6 | ceil)"' report.json)
	[[ $DRIVER == sim ]] || samples=0
	((events <= most && events + lost <= most + samples)) || wrong "$events and $lost lost, of at most $most"
	jq -e -L "$ROOT/selftests" 'include "report"; [modules | { dma: 1, compute: 4 }[.module_name] as $true
		| .process_profiles[] | .dropped == 0,
		(.minimum_latency, .maximum_latency | values | . - $true | fabs < 0.5)] | all' report.json >/dev/null ||
		wrong "a false drop or latency"
	((!lost)) || grep -q ' lost in ' warnings || wrong "no warning of $lost lost events"
	if ((events + lost < least)); then
		((STATUS)) || grep -Eq "$MARKS" warnings || wrong "$events and $lost lost, of at least $least, and no warning"
		OUTCOME=marked
	elif ((lost)); then
		OUTCOME=counted
	else
		OUTCOME=exact
	fi
}

# devices_try FAULT CAUSES [INJECT...]
devices_try() {
	local at length life lives=() buffer options

	pick DRIVER exerciser sim
	pick buffer 8K 8K 64K 32M
	pick options --streams --storage-limit=1M
	draw at 0 1000
	draw length 50 1000
	for life in 1 2 3; do
		draw life 50 600
		lives+=("$life")
	done
	CASE+=", $DRIVER $buffer $options ${*:3}"
	if [[ -n ${SCRIPT:-} ]]; then
		echo "trial ${PWD##*/} $1 $at $length $DRIVER '${lives[*]}'" \
			"${3:+env LD_PRELOAD=/bin/inject.so INJECT=\"${*:3}\"}" \
			"stagetrace record --devices all --buffer $buffer $options" >>"$SCRIPT"
		return
	fi
	STATUS=$(<status)
	[[ $STATUS == 0 || $STATUS:$1 == 137:@(kill_recorder|tear_write) ]] || judge_refusal "$STATUS" log "$2"
	if stagetrace report --format json run >report.json 2>warnings; then
		devices_judge_report
		((STATUS != 1)) || OUTCOME=refused
	else
		((STATUS)) || wrong "no trace: $(cat log warnings)"
		OUTCOME=refused
	fi
}

trial_no_fault() { devices_try no_fault 'no cause'; }
trial_kill_recorder() { devices_try kill_recorder 'no cause'; }
trial_stop_recorder() { devices_try stop_recorder 'no cause'; }
trial_fill_disk() { devices_try fill_disk 'No space left'; }

trial_tear_write() {
	draw write 2 6
	draw percent 0 100
	devices_try tear_write 'no cause' tear "$write" "$percent"
}

trial_recorder_allocation() {
	draw number 1 200
	devices_try recorder_allocation 'memory|Resource temporarily' allocation "$number" 1
}
