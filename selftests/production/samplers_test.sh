#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --sample: the real /proc under a known load, and made-up trees for hardware.
# shellcheck disable=SC2016 # expanded by jq or by the recorded shell
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/shop.sh"

# put PATH TEXT: under root/, and in place, as the kernel's files change.
put() {
	mkdir -p "$(dirname "root/$1")"
	printf '%b\n' "$2" 1<>"root/$1"
}

# expect_gauge SAMPLER NAME FILTER
expect_gauge() {
	expect_json report.json "one(.pipeline_profiles[] | select(.pipeline_name == \"$1\").gauges[]
		| select(.gauge_name == \"$2\"); \"$2\") | $3"
}

# start_sampling OPTION...
start_sampling() {
	STAGETRACE_SYSROOT=$PWD/root stagetrace record -o run.stg --metrics-file m.prom --metrics-interval 100ms "$@" 2>log &
	RECORDER=$!
}

await_sample() {
	wait_until grep -Eqs "^stagetrace_sample.*name=\"$1\".* $2\$" m.prom
}

stop_sampling() {
	kill "$RECORDER"
	wait "$RECORDER" || fail "$(cat log)"
	report run.stg
}

# The load's own count of its CPU time is the reference, however busy the machine is.
test_a_known_load_shows_in_the_real_proc() {
	expect_status 0 stagetrace record -o run.stg --sample cpu@5,memory@5,process@5,network@5 -- "$BIN/load"
	read -r cpu_percent bytes_a_second <out
	report run.stg
	expect_gauge process 'load CPU' ".mean / $cpu_percent | between(0.6; 1.5)"
	expect_gauge process 'load memory' '.maximum | between(64 * 1024; 128 * 1024)'
	expect_gauge process 'load threads' '.maximum == 1'
	expect_gauge cpu all ".maximum | between(0.6 * $cpu_percent / $(getconf _NPROCESSORS_ONLN); 100)"
	expect_gauge network 'lo sent' ".maximum >= 0.6 * $bytes_a_second"
	expect_json report.json "[.pipeline_profiles[].gauges[] | select(.gauge_name | IN(\"used\", \"available\")).last]
		| add - $(awk '/MemTotal/ { print $2 }' /proc/meminfo) / 1024 | between(-2; 2)"
	expect_match err '^Samples of process'
	stagetrace export run.stg >trace.json
	expect_json trace.json 'any(.traceEvents[]; .ph == "C" and .name == "load memory (KiB)")'
}

test_each_sampler_keeps_its_own_rate() {
	put sys/class/devfreq/npu/cur_freq 1000000000
	put sys/class/thermal/thermal_zone0/temp 1
	STAGETRACE_SYSROOT=$PWD/root stagetrace record -o run.stg --sample frequency@100,thermal@2 --duration 1.2s
	report run.stg
	expect_gauge frequency npu '.samples | between(25; 200)'
	expect_gauge thermal thermal_zone0 '.samples | between(2; 5)'
}

test_sensors_are_read_in_their_units_and_a_broken_one_is_no_zero() {
	put sys/devices/system/cpu/cpufreq/policy4/scaling_cur_freq 2400000
	put sys/class/devfreq/fdab0000.npu/cur_freq 800000000
	put sys/class/thermal/thermal_zone0/type soc-thermal
	put sys/class/thermal/thermal_zone0/temp 71500
	put sys/class/thermal/thermal_zone1/temp 'No data'
	put sys/class/hwmon/hwmon2/name ina3221
	put sys/class/hwmon/hwmon2/temp1_input -5250
	put sys/class/hwmon/hwmon2/power1_input 4200000
	put sys/class/hwmon/hwmon2/power1_label VDD_IN
	put sys/class/drm/card0/device/gpu_busy_percent 37
	start_sampling --sample frequency@10,thermal@10,power,gpu
	await_sample 'policy4 CPU' 2400
	put sys/devices/system/cpu/cpufreq/policy4/scaling_cur_freq 1008000
	await_sample 'policy4 CPU' 1008
	stop_sampling
	expect_gauge frequency 'policy4 CPU' '[.maximum, .last, .unit] == [2400, 1008, "MHz"]'
	expect_gauge frequency fdab0000.npu '.mean == 800'
	expect_gauge thermal 'soc-thermal thermal_zone0' '[.last, .unit] == [71500, "millidegC"]'
	expect_gauge thermal 'ina3221 temp1 hwmon2' '.last == -5250'
	expect_gauge power 'ina3221 VDD_IN hwmon2' '[.last, .unit] == [4200, "mW"]'
	expect_gauge gpu 'card0 busy' '.last == 37'
	expect_no_match report.json thermal_zone1
	expect_status 0 stagetrace report run.stg
	expect_match out 'thermal_zone0( +71\.5){4}  degC'
	expect_match out 'policy4 CPU +[0-9.]+ +1\.01 +2\.40 +1\.01  GHz'
	expect_match out 'npu( +800){4}  MHz'
}

lacks_sample() {
	! grep -q "^stagetrace_sample.*name=\"$1\"" m.prom
}

test_the_gauges_of_a_process_leave_the_metrics_when_it_exits() {
	local first second

	sleep 60 &
	first=$!
	tail -f /dev/null &
	second=$!
	stagetrace record -o run.stg -p $first,$second --sample process@5 --metrics-file m.prom --metrics-interval 100ms 2>log &
	RECORDER=$!
	await_sample 'sleep threads' 1
	kill $first
	wait_until lacks_sample 'sleep .*'
	await_sample 'tail threads' 1
	stop_sampling
	kill $second
}

# The one sample that is not zero, times the time since the one before, is what the total grew by.
expect_growth() {
	stagetrace export run.stg >trace.json
	expect_json trace.json "[.traceEvents[] | select(.ph == \"C\" and .name == \"$1\")] | . as \$all
		| [range(1; length) | \$all[.].args.value * (\$all[.].ts - \$all[. - 1].ts) / 1e6]
		| add / $2 | between(0.97; 1.03)"
}

test_running_totals_become_rates_even_when_they_wrap() {
	local stats='179 0 mmcblk0 1 0 %s 0 1 0 %s 0 0 %s 0\n179 1 mmcblk0p1 1 0 5 0 1 0 5 0 0 5 0'
	local client='drm-driver:\tpanfrost\ndrm-client-id:\t7\ndrm-engine-fragment:\t%s ns\n'

	client+='drm-engine-capacity-fragment:\t2\ndrm-resident-memory:\t3 MiB\ndrm-memory-memory:\t3 MiB'
	sleep 60 &
	mkdir -p root/sys/block/mmcblk0 "root/proc/$!/fd"
	put sys/class/drm/renderD128/dev 226:128
	put sys/class/powercap/intel-rapl:0/name package-0
	put sys/class/powercap/intel-rapl:0/max_energy_range_uj 100000000
	put sys/class/powercap/intel-rapl:0/energy_uj 99000000
	# shellcheck disable=SC2059 # the formats are above
	put proc/diskstats "$(printf "$stats" 1000 1000 100)" && put "proc/$!/fdinfo/3" "$(printf "$client" 100000000)"
	ln -s 3 "root/proc/$!/fdinfo/4"
	ln -s /dev/dri/renderD128 "root/proc/$!/fd/3"
	ln -s /dev/dri/renderD128 "root/proc/$!/fd/4"
	pid=$!
	start_sampling -p $pid --sample power@10,disk@10,gpu@10
	await_sample 'package-0 intel-rapl:0' 0
	put sys/class/powercap/intel-rapl:0/energy_uj 02000000
	# shellcheck disable=SC2059 # likewise
	put proc/diskstats "$(printf "$stats" 3000 5000 300)" && put "proc/$pid/fdinfo/3" "$(printf "$client" 900000000)"
	sleep 0.5
	stop_sampling
	expect_growth 'package-0 intel-rapl:0 (mW)' 3000
	expect_growth 'mmcblk0 read (B/s)' $((2000 * 512))
	expect_growth 'mmcblk0 written (B/s)' $((4000 * 512))
	expect_growth 'mmcblk0 busy (%)' 20
	expect_growth 'panfrost fragment busy (%)' 40
	expect_gauge gpu 'panfrost memory memory' '.maximum == 3072'
	expect_no_match report.json mmcblk0p1
}

test_a_sampler_that_is_lacking_is_an_error_by_name_and_a_note_under_all() {
	put proc/meminfo 'MemTotal: 4096 kB\nMemAvailable: 1024 kB'
	export STAGETRACE_SYSROOT=$PWD/root
	expect_refusal 1 'cannot sample thermal: .*no thermal zone' --sample memory,thermal
	[[ -e /dev/stagetrace ]] || expect_refusal 1 'cannot sample device: ' --sample device
	expect_status 1 stagetrace record --sample process --duration 1
	expect_match err 'no process is traced'
	expect_status 0 stagetrace record -o run.stg --sample all@100 --duration 100ms
	expect_match err 'not sampling thermal'
	expect_no_match err 'not sampling memory|No frames'
	report run.stg
	expect_gauge memory used '.last == 3'
}

tap_main "$@"
