# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of tools/reruns and draw.sh
# A healthy pipeline is recorded twice as it is, and once with a stage that is 20% slower.

choose() {
	local stages cost original=$script

	[[ $fault == none ]] || return 1
	stage='' changed=''
	mapfile -t stages < <(script_stages)
	((${#stages[@]})) || return 0
	pick stage "${stages[@]}"
	read -r stage cost _ <<<"$stage"
	script_set_cost "$stage" $((cost * 12 / 10))
	changed=$script script=$original
}

# gate AFTER: prints what is worse in that than in before.stg.
gate() {
	stagetrace diff before.stg "$1.stg" --format json >"$1.json" &&
		jq -r '[(.stages[] | select(.worse != []) | "\(.module_name // "OVERALL"):\(.worse | join("+"))"),
			(.paths[] | select(.worse != []) | "path:\(.worse | join("+"))"),
			(.findings[] | select(.worse) | "\(.kind):new")] | unique | join(",")' "$1.json"
}

# Prints "SEED passed|failed caught|missed|-", and what was found worse.
compare() {
	local same slower='' verdict=-

	run before && run same && same=$(gate same) || return 1
	if [[ -n $stage ]]; then
		script=$changed run slower && slower=$(gate slower) || return 1
		verdict=missed
		[[ ,$slower != *,$stage:latency* ]] || verdict=caught
	fi
	echo "$seed $([[ -z $same ]] && echo passed || echo failed) $verdict $family: equal [$same], $stage slower [$slower]"
}

# Fails if over 2 in 100 equal runs did, or if under 95 in 100 slower stages were named.
tabulate() {
	awk '{ count[$2]++; count[$3]++ }
		END {
			pairs = count["passed"] + count["failed"]; slower = count["caught"] + count["missed"]
			printf "Of %d pairs of equal runs, %d failed the gate.\n", pairs, count["failed"]
			printf "Of %d stages that were 20%% slower, %d were named.\n", slower, count["caught"]
			exit NR > pairs || 100 * count["failed"] > 2 * pairs || 100 * count["caught"] < 95 * slower
		}'
}
