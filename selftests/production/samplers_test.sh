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
	mkdir -p root/sys/block/mmcblk0
	open_gpu $!
	put sys/class/powercap/intel-rapl:0/name package-0
	put sys/class/powercap/intel-rapl:0/max_energy_range_uj 100000000
	put sys/class/powercap/intel-rapl:0/energy_uj 99000000
	# shellcheck disable=SC2059 # the formats are above
	put proc/diskstats "$(printf "$stats" 1000 1000 100)" && put "proc/$!/fdinfo/3" "$(printf "$client" 100000000)"
	ln -s 3 "root/proc/$!/fdinfo/4"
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

# sample_once SAMPLERS: of files that do not change.
sample_once() {
	STAGETRACE_SYSROOT=$PWD/root stagetrace record -o run.stg --sample "$1" --duration 50ms
	report run.stg
	jq -r '.pipeline_profiles[].gauges[] | "\(.gauge_name): \(.last) \(.unit)"' report.json | sort >gauges
}

# The files are as the drivers print them: ina3221.c, and nvgpu's sysfs.c.
test_a_jetsons_rails_have_their_labels_and_power_and_its_gpu_a_load_and_a_zone_that_is_off_nothing() {
	put sys/class/hwmon/hwmon1/name ina3221
	put sys/class/hwmon/hwmon1/in1_label VDD_IN
	put sys/class/hwmon/hwmon1/in1_input 5080
	put sys/class/hwmon/hwmon1/curr1_input 1250
	put sys/class/hwmon/hwmon1/in4_input 6240
	put sys/class/hwmon/hwmon1/curr4_input 1900
	put sys/class/hwmon/hwmon2/name nct6775
	put sys/class/hwmon/hwmon2/in4_input 1016
	put sys/class/hwmon/hwmon2/temp1_input -274000
	put sys/class/thermal/thermal_zone0/temp -40000
	put sys/class/thermal/thermal_zone2/temp -256000
	put sys/devices/17000000.ga10b/load 734
	mkdir -p root/sys/class/devfreq/17000000.ga10b
	ln -s ../../../devices/17000000.ga10b root/sys/class/devfreq/17000000.ga10b/device
	ln -s 17000000.ga10b root/sys/devices/gpu.0
	sample_once power,thermal,gpu
	diff gauges - <<-END
		17000000.ga10b busy: 73 %
		ina3221 VDD_IN hwmon1: 1250 mA
		ina3221 VDD_IN hwmon1: 5080 mV
		ina3221 VDD_IN hwmon1: 6350 mW
		ina3221 curr4 hwmon1: 1900 mA
		ina3221 in4 hwmon1: 6240 uV
		nct6775 in4 hwmon2: 1016 mV
		thermal_zone0: -40000 millidegC
	END
}

# As rknpu_debugger.c and rga_debugger.c print them.
test_an_rk3588_gives_the_load_of_its_gpu_and_of_each_core_but_not_its_npus_constant_100() {
	local line='-----------------------------------'

	put sys/class/devfreq/fb000000.gpu/load 75@800000000Hz
	put sys/class/devfreq/fdab0000.npu/load 100@1000000000Hz
	mkdir root/sys/class/devfreq/fdab0000.npu/device
	ln -s ../../../bus/platform/drivers/RKNPU root/sys/class/devfreq/fdab0000.npu/device/driver
	put sys/kernel/debug/rknpu/load 'NPU load:  Core0: 35%, Core1:  0%, Core2: 100%,'
	put proc/rknpu/load 'NPU load:  Core0: 35%, Core1:  0%, Core2: 100%,'
	put sys/kernel/debug/rkrga/load "num of scheduler = 2\n================= load ==================
scheduler[0]: rga3_core0\n\t load = 12%\n$line\nscheduler[1]: rga2\n\t load = 3\n$line
\t process 1: pid = 812, name: app"
	sample_once gpu
	diff gauges - <<-END
		fb000000.gpu busy: 75 %
		rknpu core0 busy: 35 %
		rknpu core1 busy: 0 %
		rknpu core2 busy: 100 %
		rkrga core0 busy: 12 %
		rkrga core1 busy: 3 %
	END

	rm -r root run.stg
	put proc/rknpu/load 'NPU load:  8%'
	sample_once gpu
	expect_equal "$(cat gauges)" 'rknpu busy: 8 %'
}

test_throttling_shows_as_a_limit_a_cooling_device_that_is_no_fan_or_a_low_voltage() {
	local number=0 device type state most

	put sys/devices/system/cpu/cpufreq/policy4/scaling_max_freq 1200000
	put sys/class/devfreq/fb000000.gpu/max_freq 600000000
	for device in cpufreq-cpu4:2:8 thermal-devfreq-0:1:255 pwm-fan:3:4 intel_powerclamp:-1:50; do
		IFS=: read -r type state most <<<"$device"
		put sys/class/thermal/cooling_device$number/type "$type"
		put sys/class/thermal/cooling_device$number/cur_state "$state"
		put sys/class/thermal/cooling_device$((number++))/max_state "$most"
	done
	put sys/class/hwmon/hwmon0/name rpi_volt
	put sys/class/hwmon/hwmon0/in0_lcrit_alarm 1
	sample_once frequency,thermal,power
	grep -v level gauges | diff - <(
		cat <<-END
			cpufreq-cpu4 cooling_device0 throttled: 25 %
			fb000000.gpu limit: 600 MHz
			intel_powerclamp cooling_device3 throttled: 0 %
			policy4 CPU limit: 1200 MHz
			rpi_volt in0 hwmon0 low voltage: 1 alarm
			thermal-devfreq-0 cooling_device1 throttled: 1 %
		END
	)
}

# swap PATH TEXT: as put, for a file that is opened for each sample and must never be seen half written.
swap() {
	put new "$2"
	mkdir -p "$(dirname "root/$1")"
	mv root/new "root/$1"
}

# open_gpu PID: it has a DRM file, whose fdinfo is proc/PID/fdinfo/3.
open_gpu() {
	put sys/class/drm/renderD128/dev 226:128
	mkdir -p "root/proc/$1/fd"
	ln -s /dev/dri/renderD128 "root/proc/$1/fd/3"
}

# has_risen NAME: a sample above zero has reached the dump.
has_risen() {
	stagetrace report --format json run.stg 2>/dev/null | jq -e --arg name "$1" \
		'any(.pipeline_profiles[].gauges[]; .gauge_name == $name and .maximum > 0)' >/dev/null
}

# The memory in each text shows that the text has been read.
test_a_drm_counter_that_steps_back_counts_once_and_xes_cycles_give_a_load() {
	local pid step=0 ns
	local client='drm-driver:\txe\ndrm-client-id:\t7\ndrm-engine-copy:\t%s ns\ndrm-resident-gtt:\t%s KiB\n'

	client+='drm-cycles-vcs:\t%s\ndrm-total-cycles-vcs:\t%s\ndrm-engine-capacity-vcs:\t2'
	sleep 60 &
	pid=$!
	open_gpu $pid
	put sys/class/accel/accel0/device/npu_busy_time_us 1000000
	start_sampling -p $pid --sample gpu@20
	for ns in 500000000 100000000 900000000; do
		step=$((step + 1))
		# shellcheck disable=SC2059 # the format is above
		swap proc/$pid/fdinfo/3 "$(printf "$client" $ns $step $((step * 600)) $((step * 1000)))"
		await_sample 'xe gtt memory' $step
		put sys/class/accel/accel0/device/npu_busy_time_us 1500000
	done
	stop_sampling
	expect_growth 'xe copy busy (%)' 40
	expect_growth 'accel0 busy (%)' 50
	expect_gauge gpu 'xe vcs busy' '[.minimum, .maximum, .samples] == [30, 30, 2]'
}

# expect_quota_shows LINES DIRECTORY: with those lines in /proc/PID/cgroup, and a quota on that group.
expect_quota_shows() {
	local pid stat="sys/fs/cgroup/$2/cpu.stat"

	sleep 60 &
	pid=$!
	mkdir -p root/proc/$pid
	cp /proc/$pid/stat root/proc/$pid
	sed -i 's/(.*)/(app)/' root/proc/$pid/stat
	put proc/$pid/cgroup "$1"
	put sys/fs/cgroup/other/cpu.stat 'nr_periods 0\nnr_throttled 0'
	swap "$stat" 'usage_usec 5\nnr_periods 100\nnr_throttled 50\nthrottled_usec 9'
	start_sampling -p $pid --sample process@10
	await_sample 'app throttled' 0
	swap "$stat" 'usage_usec 5\nnr_periods 110\nnr_throttled 58\nthrottled_usec 9'
	wait_until has_risen 'app throttled'
	stop_sampling
	expect_gauge process 'app throttled' '[.maximum, .unit] == [80, "%"]'
}

test_a_cpu_quota_on_a_group_above_the_process_shows_as_the_share_of_periods_that_ran_out() {
	put sys/fs/cgroup/shop.slice/app.service/cpu.stat 'usage_usec 5\nnr_periods 7\nnr_throttled 0'
	expect_quota_shows '0::/shop.slice/app.service' shop.slice
}

test_a_cpu_quota_shows_with_the_first_cgroups_in_a_container_that_sees_only_its_own() {
	expect_quota_shows '5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/other' cpu
}

test_throttling_is_sampled_by_default_and_shows_only_where_there_is_some() {
	local cpufreq=sys/devices/system/cpu/cpufreq

	put $cpufreq/policy0/scaling_max_freq 3600000
	put $cpufreq/policy0/cpuinfo_max_freq 4600000
	put $cpufreq/policy0/scaling_available_frequencies '3600000 2800000 2200000 '
	put $cpufreq/policy4/scaling_max_freq 1200000
	put $cpufreq/policy4/cpuinfo_max_freq 2400000
	put sys/class/devfreq/npu/max_freq 750000000
	put sys/class/devfreq/npu/available_frequencies '300000000 750000000 1000000000'
	put sys/class/thermal/cooling_device0/type cpufreq-cpu4
	put sys/class/thermal/cooling_device0/max_state 8
	put sys/class/thermal/cooling_device0/cur_state 2
	put sys/class/hwmon/hwmon0/name rpi_volt
	put sys/class/hwmon/hwmon0/in0_lcrit_alarm 1
	STAGETRACE_SYSROOT=$PWD/root stagetrace record -o run.stg -- "$SHOP" 5 100 >/dev/null
	report run.stg
	jq -r '.pipeline_profiles[] | select(.pipeline_name == "throttling").gauges[] | "\(.gauge_name): \(.last)"' report.json |
		sort | diff - <(
		cat <<-END
			cpufreq-cpu4 cooling_device0 CPU cooling: 25
			npu frequency cut: 25
			policy4 CPU frequency cut: 50
			rpi_volt in0 hwmon0 CPU low voltage: 100
		END
	)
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
