#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The limits on options in docs/reference/safety.md: the last value within each is taken, and the next refused.
. "$(dirname "$0")/../tap.sh"

# expect_taken ARGUMENT...
expect_taken() {
	expect_status 0 timeout 10 stagetrace record --print-config "$@"
}

# expect_refused LIMIT ARGUMENT...: in one line that names the limit, before anything is made.
expect_refused() {
	expect_status 2 timeout 10 stagetrace record "${@:2}"
	expect_one_line "$1"
	expect_equal "$(find . -name '*.stg' -o -name dir)" ''
}

# repeat OPTION FORMAT COUNT: leaves in WORDS that option with so many values.
repeat() {
	mapfile -t WORDS < <(seq -f "--$1=$2" "$3")
}

test_a_list_is_taken_up_to_its_limit() {
	expect_taken -p "$(seq -s , 256)"
	expect_refused 256 -p "$(seq -s , 257)"
	expect_taken --follow "$(seq -s , -f name%g 32)"
	expect_refused 32 --follow "$(seq -s , -f name%g 33)"
	expect_taken --follow "$(printf %0255d 0)"
	expect_refused 255 --follow "$(printf %0256d 0)"
	repeat trigger stage%g:dropped 33
	expect_taken -o dir --flight-recorder 1s "${WORDS[@]:1}"
	expect_refused 32 -o dir --flight-recorder 1s "${WORDS[@]}" -- true
	repeat probe stage%g=./app:run 65
	expect_taken "${WORDS[@]:1}"
	expect_refused 64 "${WORDS[@]}" -- true
}

test_a_size_time_or_rate_is_taken_up_to_its_limit() {
	local option last next limit with

	while read -r option last next limit with; do
		# shellcheck disable=SC2086 # a list of words
		expect_taken "--$option=$last" $with
		# shellcheck disable=SC2086
		expect_refused "$limit" "--$option=$next" $with -- true
	done <<-END
		buffer 4K 4095 4.?K
		buffer 256M 257M 256.?M
		storage-limit 1M 1023K 1.?M -o dir
		flight-recorder 100ms 99ms 100.?ms -o dir
		flight-recorder 1h 61m 1.?h -o dir
		after-trigger 10m 11m 10.?m -o dir --flight-recorder 1s
		trigger a:latency>1d a:latency>25h 1d -o dir --flight-recorder 1s
		duration 3650d 3651d 3,?650
		metrics-interval 100ms 99ms 100.?ms --metrics-file m.prom
		metrics-streams 512 513 512 --metrics-file m.prom
		sample cpu@10 cpu@11 10.Hz
		sample disk@100 disk@101 100.Hz
	END
}

test_a_config_is_taken_up_to_its_size() {
	printf '{}%*s' $(((1 << 20) - 2)) '' >config.json
	expect_taken --config config.json
	echo >>config.json
	expect_refused '1.?M' --config config.json -- true
	expect_refused '1.?M' --config /dev/zero -- true
}

test_too_many_traces_or_slowest_frames_are_refused() {
	local number

	for number in $(seq 257); do
		echo "[{\"ph\":\"X\",\"name\":\"a\",\"ts\":$number,\"dur\":1,\"pid\":1,\"tid\":1}]" >"$number.json"
	done
	expect_status 0 stagetrace report {1..256}.json
	expect_status 1 stagetrace report {1..257}.json
	expect_one_line 256
	expect_status 0 stagetrace report --slowest 1000 1.json
	expect_status 2 stagetrace report --slowest 1001 1.json
	expect_one_line '1,?000'
}

# The buffers hold all of the events, and the smallest budget a twentieth of them.
test_full_buffers_beyond_the_memory_limit_are_read_in_order_and_lose_nothing() {
	local recorder

	stagetrace record -o run.stg --memory-limit 32M -- \
		sh -c "kill -STOP \$PPID; '$BUILD/selftests/faults/emitter' 4 2 28000 28000; touch finished" 2>log &
	recorder=$!
	wait_until test -e finished
	kill -CONT $recorder
	wait $recorder
	stagetrace report --format json run.stg >report.json
	expect_json report.json '[.events, .lost_events, (stage("work") | .completed, .dropped, .unmatched, .late)]
		== [8 * 28000 * 4, 0, 8 * 24000, 8 * 4000, 0, 0]'
}

# Each would take all of --buffer, which is 32M. The rings' part of the limit is an eighth.
test_the_rings_of_all_probes_together_stay_within_the_memory_limit() {
	local subject=$BUILD/selftests/probes/subject probes=() name rings

	[[ $EUID == 0 && -d /sys/bus/event_source/devices/uprobe ]] || skip "uprobes need root"
	for name in a b c d; do
		probes+=(--probe "$name=$subject:step")
	done
	stagetrace record -o run.stg --memory-limit 32M --probe-rate 0 "${probes[@]}" -- \
		sh -c "cat /proc/\$PPID/fdinfo/* >descriptors; exec '$subject' steps 5"
	# A ring is a map of type 27, and has several descriptors.
	mapfile -t rings < <(awk '/^map_type/ { type = $2 } /^max_entries/ { size = $2 }
		/^map_id/ && type == 27 && !seen[$2]++ { print size }' descriptors)
	((${#rings[@]} >= 4 && $(IFS=+ && echo "${rings[*]}") <= 4 << 20)) || fail "rings of ${rings[*]}"
	stagetrace report --format json run.stg >report.json
	expect_json report.json '[stages.completed] == [5, 5, 5, 5]'
}

tap_main "$@"
