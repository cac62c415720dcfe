# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # the drawn script uses these
# What a trial's script calls. It writes to the current directory. The argument is the build directory.

build=$1
programs=$build/tools/trial
group='' confine=()
trap 'kill $(jobs -p) 2>/dev/null; rm -f cam[0-9]* pid port reader served in.mkv out.mkv part*.mp4; [[ -z $group ]] || rmdir "$group"' EXIT

# serve CAMERA...: leaves their port in "port".
serve() {
	mkfifo served
	"$build/tools/cameras/server" "$@" >served &
	exec {server}<served
	read -r -u "$server" port
}

# feed SECONDS FAULT NAME PERIOD: a camera on a pipe. cam0 kills FFmpeg SECONDS after that opens it.
feed() {
	mkfifo "$3"
	if [[ $3 == cam0 ]]; then
		{
			trap 'kill $!' EXIT
			"$programs/peer" "${@:2}" &
			sleep "$1"
			kill -KILL "$(<pid)"
		} >"$3" &
	else
		"$programs/peer" "${@:2}" >"$3" &
	fi
}

# send DESCRIPTION: RTP to the port that the traced program has opened. It has missed the first key frame.
send() {
	{
		until [[ -s port ]]; do sleep 0.05; done
		exec "$programs/launch" 60 'mute wire 0 200000' "$1 ! identity name=wire ! udpsink host=127.0.0.1 port=$(<port) sync=false async=false"
	} &
}

# broadcast SECONDS RATE NAME: a live MPEG-TS stream on a pipe.
broadcast() {
	mkfifo "$3"
	ffmpeg -nostdin -v error -y -re -f lavfi -i "testsrc2=s=64x48:r=$2:d=$1" -c:v libx264 -preset ultrafast -tune zerolatency \
		-threads 1 -flush_packets 1 -f mpegts "$3" &
}

# film SECONDS RATE SIZE CODEC...: into in.mkv.
film() {
	ffmpeg -nostdin -v error -y -f lavfi -i "testsrc2=s=$3:r=$2:d=$1" -threads 1 -c:v "${@:4}" in.mkv
}

# side_that_takes MICROSECONDS FILTER: the side of a square picture for which FILTER needs so much of this machine's CPU.
side_that_takes() {
	ffmpeg -nostdin -benchmark -filter_threads 1 -f lavfi -i color=s=400x400 -vf "$2" -frames:v 8 -f null - 2>&1 |
		awk -F '[= ]' -v wanted="$1" '/^bench: utime/ { print 2 * int(200 * sqrt(wanted / ($3 * 1e6 / 8))) }'
}

# heat PERCENT: the recorder reads a made-up /sys, in which the CPU is limited to so much of its speed.
heat() {
	local policy=root/sys/devices/system/cpu/cpufreq/policy0

	mkdir -p $policy
	echo 2000000 >$policy/cpuinfo_max_freq
	echo $((20000 * $1)) >$policy/scaling_max_freq
	export STAGETRACE_SYSROOT=$PWD/root
}

# quota PERCENT: the program gets so much of a CPU, in a new cgroup below ours. Exits with 4 if that is not allowed.
quota() {
	local own

	own=$(sed -En 's/^[0-9]+:([^:]*,)?cpu(,[^:]*)?:/cpu/p' /proc/self/cgroup)
	own=/sys/fs/cgroup/${own:-$(sed -n 's/^0:://p' /proc/self/cgroup)}
	mkdir "$own/stagetrace-trial-$$" || exit 4
	group=$own/stagetrace-trial-$$
	if [[ -e $group/cpu.max ]]; then
		echo "${1}000 100000" >"$group/cpu.max"
	else
		echo "${1}000" >"$group/cpu.cfs_quota_us"
	fi || exit 4
	# shellcheck disable=SC2016 # for the inner shell
	confine=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group")
}

# cores COUNT: the program may run on only so many of the CPUs that we may.
cores() {
	confine=(taskset -c "$(taskset -pc $$ | sed 's/.*: //' | tr , '\n' | awk -F - '{ for (i = $1; i <= $NF; i++) print i }' |
		tail -n "$1" | paste -sd ,)")
}

record() {
	"$build/bin/stagetrace" record --force -o run.stg -- "${confine[@]}" "$@"
}

record_ffmpeg() {
	# shellcheck disable=SC2016 # for the inner shell
	record sh -c 'echo $$ >pid; exec ffmpeg "$@"' sh "$@" || (($? == 137))
}
