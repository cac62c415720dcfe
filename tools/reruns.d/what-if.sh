# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of tools/reruns and draw.sh
# A pipeline is recorded, a change is predicted, and then the change is made and recorded.

# Only the faulty stage of a trial is slow. This slows a second one down, to be the next bottleneck.
slow_another() {
	local stages name cost workers

	mapfile -t stages < <(script_stages | grep -v "^$place " |
		if [[ $family == gstreamer && $place =~ [0-9]+$ ]]; then
			grep -E "^(net|[a-z]+${BASH_REMATCH[0]}) "
		else
			cat
		fi)
	((${#stages[@]})) || return 0
	pick name "${stages[@]}"
	read -r name cost workers <<<"$name"
	percent cost 45 85 "$size"
	script_set_cost "$name" "$cost"
}

# Sets "change", and "changed" to the script that makes it.
choose_cure() {
	local kind place size onset stage tenths workers

	read -r kind place size onset < <(grep -oE "'[a-z]+ [^ ]+ [0-9]+ [0-9]+'" <<<"$script" | tr -d "'")
	((size)) || return 1
	script=${script//"$place $size $onset'"/"$place $size 0'"}
	[[ $kind == lock ]] || ! chance 60 || slow_another
	case $kind:$place in
	probe:*) stage=$place/PROBE ;;
	*:reader) stage='write' ;;
	*) stage=$place ;;
	esac
	workers=$(script_stages | awk -v name="$place" '$1 == name { print $3 }')
	pick tenths 15 20 20 30 40 80
	change=$stage=$((tenths / 10)).$((tenths % 10))x
	if ((${workers:-0})) && chance 50; then
		between tenths 1 4
		change=$stage=$((workers + tenths))workers
		changed=$(sed -E "s/( $place:[0-9]+:)[0-9]+/\1$((workers + tenths))/" <<<"$script")
		return
	fi
	! chance 30 || change=$stage=$((size * 10 / tenths))us
	changed=${script//"$place $size 0'"/"$place $((size * 10 / tenths)) 0'"}
}

# The same for a healthy pipeline, in which a stage is made slower.
choose_harm() {
	local stages name cost original=$script

	mapfile -t stages < <(script_stages)
	((${#stages[@]})) && chance 40 || return 1
	pick name "${stages[@]}"
	read -r name cost _ <<<"$name"
	percent cost 1500 4000 "$cost"
	script_set_cost "$name" "$cost"
	change=$name=${cost}us changed=$script script=$original
}

choose() {
	case $fault in
	slow | probe | lock | program) choose_cure ;;
	burn) [[ -n $computing ]] && choose_cure ;;
	none) choose_harm ;;
	*) false ;;
	esac
}

# On a busy machine every sleep lasts longer than it is meant to, and by how much differs from run to
# run. This prints the change that was really made: each stage's mean time, where the two differ.
real_changes() {
	jq -rn --slurpfile before before.json --slurpfile after after.json '
		def times: [.pipeline_profiles[].module_profiles[] | .module_name as $name | .process_profiles[]
			| select(.process_name != "INPUT_QUEUE" and .timed >= 5 and .latency > 0.5)
			| {key: "\($name)/\(.process_name)", value: .latency}] | from_entries;
		($before[0] | times) as $old
		| [$after[0] | times | to_entries[] | select($old[.key])] | sort_by(-.value)[:30][]
		| select(.key | test($stages)) | "--what-if=\(.key)=\(.value * 1000 | round)us"' \
		--arg stages "^($(script_stages | cut -d ' ' -f 1 | paste -sd '|')|program)/"
}

# Prints "VERDICT SEED RATE_ERROR LATENCY_ERROR DROPS_ERROR NEXT RATE_ERROR_AS_MADE ERROR_FROM_OVERALL"
# and the figures. Errors are in %.
compare() {
	local made=()

	run before && script=$changed run after &&
		stagetrace report before.stg --what-if "$change" --format json >before.json &&
		stagetrace report after.stg --format json >after.json || return 1
	# With a lock, a stage's time includes its wait for the lock, so it does not show the change.
	[[ $fault == lock ]] || mapfile -t made < <(real_changes)
	echo null >made.json
	((${#made[@]} == 0)) || stagetrace report before.stg --what-if "$change" "${made[@]}" --format json >made.json
	jq -rn --arg trial "$seed" --arg what "$family $fault $change" \
		--slurpfile before before.json --slurpfile after after.json --slurpfile made made.json '
		def short: if . then . * 10 | round / 10 else "-" end;
		def off($truth): if . and $truth > 0 then (. / $truth - 1) * 100 else null end;
		$before[0].what_if as $said
		| ([$after[0].pipeline_profiles[].overall_profile // empty] | max_by(.completed)) as $real
		| ([$after[0].findings[] | select(.kind == "bottleneck")][0]) as $next
		| (($said.bottleneck == $next.module_name)
		   or ($next.cause == "shared" and any($next.chain[]; .module_name == $said.bottleneck))) as $same
		# The prediction is of the frames that get through every branch. OVERALL also counts those
		# that had left one branch at the end and were still waiting in another, so take them off.
		| ([$after[0].paths | group_by(.stream_name)[] | map(.completed + .dropped) | max - min] | add // 0) as $waiting
		| ($real.fps * (1 - $waiting / $real.completed)) as $fps
		| ($said.fps | off($fps)) as $rate
		# OVERALL ends at an appsink, and the prediction goes on through the program that reads it.
		| ([$after[0].pipeline_profiles[].module_profiles[] | select(.module_name == "program")
		    | .process_profiles[] | .latency * .completed / $real.completed] | add + $real.latency) as $latency
		| if $said.refusal then "refused \($trial) \($what): \($said.refusal)" else
			[if ($rate | fabs) <= 10 and $same then "right" else "wrong" end, $trial,
			 ($rate | short), ($said.latency | off($latency) | short),
			 ($said.dropped_share | if . then (. - ($real.dropped // 0) / ($real.counter // 1)) * 100 else . end | short),
			 if $same then "same" else "other" end, ($made[0].what_if.fps | off($fps) | short),
			 ($said.fps | off($real.fps) | short),
			 "\($what): \($said.recorded.fps | short) fps to \($said.fps | short) and \($said.bottleneck),",
			 "really \($fps | short) and \($next.module_name)"] | join(" ") end'
}

# Fails unless nine in ten are right. A refusal counts as wrong.
tabulate() {
	jq -Rrs '
		def spread($name; $unit): map(select(. != "-") | tonumber | fabs) | sort | select(length > 0)
			| "\($name): median \(.[length / 2 | floor])\($unit), 90th percentile \(.[length * 0.9 | floor])\($unit), of \(length)";
		split("\n") | map(select(. != "") | split(" ")) as $all
		| ($all | map(select(.[0] == "right" or .[0] == "wrong"))) as $told
		| ($all | map(select(.[0] == "right")) | length) as $right
		| "Of \($all | length) pipelines, \($right) had both the rate within 10% and the same next bottleneck.",
		  "The rate: \($told | map(select(.[2] | tonumber | fabs <= 10)) | length). The next bottleneck: \($told | map(select(.[5] == "same")) | length). Refused: \($all | map(select(.[0] == "refused")) | length).",
		  "With the rate of OVERALL as the truth, whatever still waits in a branch: \($told | map(select(.[5] == "same" and (.[7] | tonumber | fabs <= 10))) | length) had both.",
		  ($told | map(.[2]) | spread("Error of the rate"; "%")),
		  ($told | map(.[6]) | spread("The same, given the times that the stages took in the rerun"; "%")),
		  ($told | map(.[3]) | spread("Error of the latency"; "%")),
		  ($told | map(.[4]) | spread("Error of the dropped share"; " points")),
		  if $right * 10 < ($all | length) * 9 then "That is under nine in ten.\n" | halt_error(1) else empty end'
}
