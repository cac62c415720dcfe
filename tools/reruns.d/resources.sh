# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of tools/reruns and draw.sh
# As what-if.sh, for pipelines whose stages compete for something: cores, a CPU quota, the buffers
# of a pool or Python's GIL. There are also FFmpeg transcodes, and sinks that drop late frames.
# Most of these compute, so run them with -j 1 on a quiet machine.

# shellcheck source=what-if.sh
. "$root/tools/reruns.d/what-if.sh"

# The times in a rerun include waits for a CPU or a buffer, so they do not say what change was made.
real_changes() {
	:
}

# draw_costs COMPUTING_PERCENT: sets "names", "costs" and "workers" for three stages, and "slow" to the
# index of the slowest. A negative cost is spent computing.
draw_costs() {
	local i

	names=(detect track blur) costs=() workers=(1 1 1)
	between slow 0 2
	for i in 0 1 2; do
		if ((i == slow)); then between "costs[$i]" 40000 80000; else between "costs[$i]" 5000 30000; fi
		! chance "$1" || costs[i]=-${costs[i]}
	done
}

# draw_change WORKERS_PERCENT: sets "change" to a cure for the slowest stage, and makes it in the arrays.
draw_change() {
	local factor

	if chance "$1"; then
		between "workers[$slow]" 2 4
		change=${names[slow]}=${workers[slow]}workers
		return
	fi
	pick factor 2 3 4 8
	costs[slow]=$((costs[slow] / factor))
	change=${names[slow]}=${factor}x
	! chance 40 || change=${names[slow]}=${costs[slow]#-}us
}

stage_arguments() {
	for i in 0 1 2; do
		printf ' %s' "${names[i]}:${costs[i]}:${workers[i]}:$full"
	done
}

# Each of these prints a script, from the arrays.
script_cores() {
	echo "$limit; record \"\$programs/marked\" $LENGTH 'none - 0 0' 1 $period$(stage_arguments)"
}

script_gil() {
	echo "record /usr/bin/python3 $root/tools/trial/marked.py $LENGTH $period$(stage_arguments)"
}

# script_launch FIRST_PROPERTIES PROPERTIES SINK_PROPERTIES
script_launch() {
	local line="$source name=cam0 ! video/x-raw,format=I420,width=32,height=32,framerate=$fps/1 ! work name=first cost=1000 $1"

	for i in 0 1 2; do
		line+=" ! queue max-size-buffers=8 ! work name=${names[i]} cost=${costs[i]} $2"
	done
	echo "record \"\$programs/launch\" $LENGTH 'none - 0 0' '$line ! fakesink name=out enable-last-sample=false $3'"
}

script_pool() {
	script_launch "pool=$buffers" '' async=false
}

# The sink has the settings of a video sink.
script_qos() {
	script_launch '' "qos=$skips" 'sync=true qos=true max-lateness=5000000 processing-deadline=100000000'
}

choose_transcode() {
	local passes left threads preset

	between passes 2 4
	between left 1 $((passes - 1))
	pick threads 1 2
	pick preset ultrafast veryfast medium
	change=filter=$(awk "BEGIN { print $passes / $left }")x
	script=$(script_transcode "$passes") changed=$(script_transcode "$left")
}

# script_transcode PASSES: of the same filter.
script_transcode() {
	echo "film 5 30 320x240 mpeg4; record_ffmpeg -nostdin -v error -y -threads 1 -i in.mkv -filter_threads 1 \\"
	echo "	-vf '$(yes "$COSTLY_FILTER" | head -n "$1" | paste -sd ,)' -threads $threads -c:v libx264 -preset $preset out.mkv"
}

choose() {
	local kinds=(cores quota pool gil transcode qos) names costs workers slow limit full source buffers skips i
	local fps period draw=cores with_workers=40

	family=${kinds[seed % ${#kinds[@]}]} fault=slow
	pick fps 30 50 100
	period=$((1000000 / fps))
	pick full wait drop
	pick source camera videotestsrc
	case $family in
	cores) between limit 1 2 && limit="cores $limit" && draw_costs 75 ;;
	quota) between limit 40 120 && limit="quota $limit" && draw_costs 75 ;;
	gil) draw=gil && draw_costs 65 ;;
	pool) draw=pool with_workers=0 && between buffers 1 3 && draw_costs 0 ;;
	qos) draw=qos with_workers=0 fps=30 && pick skips true false && draw_costs 0 ;;
	transcode) choose_transcode && return ;;
	esac
	script=$("script_$draw")
	draw_change "$with_workers"
	changed=$("script_$draw")
	# The other way round too: a pipeline that keeps up is made to fall behind.
	if [[ $family == qos ]] && chance 50; then
		change=${names[slow]}=$(grep -oP "name=${names[slow]} cost=\K\d+" <<<"$script")us
		limit=$script script=$changed changed=$limit
	fi
}
