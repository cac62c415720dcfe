# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What --stacks costs at its default rate, and how true its shares are, beside perf and py-spy.
# It takes under four minutes. STACKS_SECONDS is the length of each run.
REPEATS=${REPEATS:-3}
. "$(dirname "$0")/lib.sh"

readonly LENGTH=${STACKS_SECONDS:-5} SETTLING=4 RATE=199 SAMPLED=$BUILD/selftests/stacks
readonly SCRIPT=$ROOT/selftests/stacks/known.py
readonly RECORD=(stagetrace record --force -o run.stg) PERF=(perf record -q -N -F "$RATE" --call-graph dwarf -o perf.data)

# spin NAME COMMAND...: run the program under COMMAND. NAME gets the CPU time of COMMAND alone in ms,
# and the program's interruptions in %.
spin() {
	local total

	total=$(cpu_seconds "${@:2}" -- sh -c 'exec "$0" "$1" >figures' "$BIN/interrupted" "$LENGTH")
	awk -v total="$total" '{ print (total - $2) * 1000, $1 }' figures >"$1"
}

# Several rows come from the same runs. Each repeat adds a line to the file of each figure.
spin_all() {
	spin plain "${RECORD[@]}"
	spin timed "$SAMPLED/without_perf" "${RECORD[@]}" --stacks
	spin sampled "${RECORD[@]}" --stacks
	paste -d ' ' plain sampled timed | awk '{ print $3 - $1 >>"cpu"; print $4 - $2 >>"added"; print $6 - $2 >>"added_by_timers" }'
	kibibytes run.stg >>size
	command -v perf >/dev/null || return 0
	spin peer "${PERF[@]}"
	paste -d ' ' plain peer | awk '{ print $3 >>"perf_cpu"; print $4 - $2 >>"perf_added" }'
	kibibytes perf.data >>perf_size
}

kibibytes() {
	stat -c %s "$1" | jq '. / 1024'
}

# next FILE: take its first line.
next() {
	head -n 1 "$1"
	sed -i 1d "$1"
}

# pipeline SECONDS: a live one, of some 25 threads and large libraries.
pipeline() {
	echo "videotestsrc is-live=true pattern=ball num-buffers=$(($1 * 30)) !" \
		'video/x-raw,width=1280,height=720,framerate=30/1 ! queue !' \
		'x264enc threads=8 speed-preset=veryfast ! queue ! avdec_h264 ! fakesink'
}

# transcode COMMAND...: the CPU time in ms of COMMAND alone, while it runs the pipeline.
transcode() {
	local total

	total=$(cpu_seconds "$@" -- bash -c 'TIMEFORMAT="%3U %3S"; { time gst-launch-1.0 -q $0 &>/dev/null; } 2>own' \
		"$(pipeline "$LENGTH")")
	awk -v total="$total" '{ print (total - $1 - $2) * 1000 }' own
}

transcode_all() {
	jq -n "-$(transcode "${RECORD[@]}") + $(transcode "${RECORD[@]}" --stacks)" >>cpu
	transcode "${PERF[@]}" >>perf_cpu
	kibibytes run.stg >>size
	kibibytes perf.data >>perf_size
}

# steady COMMAND...: the CPU time in ms that COMMAND alone takes in each second, well after the
# pipeline's start and before its end. A process's clock also counts its threads that have ended.
# The kernel's copy of each stack is in no recorder's time: the sampled thread pays for it.
steady() {
	"$@" -- sh -c 'exec gst-launch-1.0 -q $0' "$(pipeline $((SETTLING + LENGTH + 1)))" >/dev/null 2>log &
	/usr/bin/python3 -c 'import sys, time
pid, settling, length = map(int, sys.argv[1:])
clock = ~pid << 3 | 2  # as clock_getcpuclockid() makes it
time.sleep(settling)
cpu, wall = time.clock_gettime(clock), time.monotonic()
time.sleep(length)
print(1000 * (time.clock_gettime(clock) - cpu) / (time.monotonic() - wall))' $! "$SETTLING" "$LENGTH"
	wait $!
}

# perf record leaves the unwinding for later. This is the CPU time in ms that it takes for each
# second of the latest steady run, less that of reading only the first SETTLING seconds.
perf_unwinding() {
	local script=(perf script -i perf.data --no-inline -F 'ip,sym') seconds=$((SETTLING + LENGTH + 1))

	jq -n "($(cpu_seconds "${script[@]}") - $(cpu_seconds "${script[@]}" --time "0%-$((100 * SETTLING / seconds))%")) *
		1000 / ($seconds - $SETTLING)"
}

# Each reads "NAME AMOUNT" lines. The largest difference between two lists' shares, in points.
largest_error() {
	awk 'FNR == 1 { side++ } side == 1 { wanted[$1] } $1 in wanted { amount[side, $1] += $2; sum[side] += $2 }
		END { for (name in wanted) {
			error = amount[1, name] / sum[1] - amount[2, name] / sum[2]
			if (error * error > worst * worst) worst = error
		} print 100 * (worst < 0 ? -worst : worst) }' "$1" "$2"
}

# A function has the time of the sleep that it calls. Reads folded stacks.
by_function() {
	sed -E 's/ \([^;]*\)//g; s/;(nap;|clock_nanosleep|select).* / /; s/.*;//'
}

# truth NAME...: of the latest run.
truth() {
	jq -r --args '. as $costs | $ARGS.positional[] | "\(.) \($costs[.])"' "$@" <costs
}

ours() {
	stagetrace report run.stg --format folded | grep '^shop;' | by_function
}

# native [WRAPPER...]
native() {
	"$@" "${RECORD[@]}" --stacks -- "$SAMPLED/known" plain $((LENGTH * 80)) >costs 2>/dev/null
	largest_error <(truth resize convolve wait_for_device encode) <(ours)
}

# perf sees no waits.
beside_perf() {
	native "${PERF[@]}" -- >/dev/null
	perf script -i perf.data -G -F comm,ip,sym 2>/dev/null | awk '$1 == "known" && $3 ~ /^(resize|convolve|encode)/ { print $3, 1 }' >theirs
	largest_error theirs <(ours)
}

python_truth() {
	"${RECORD[@]}" --stacks -- /usr/bin/python3 "$SCRIPT" plain $((LENGTH * 100)) >costs 2>/dev/null
	largest_error <(truth smooth threshold rest) <(ours)
}

beside_py_spy() {
	"${RECORD[@]}" --stacks -- sh -c 'echo $$ >pid; exec /usr/bin/python3 "$0" plain "$1"' "$SCRIPT" $((LENGTH * 100)) &>/dev/null &
	sleep 0.5
	"$py_spy/bin/py-spy" record --nonblocking --rate "$RATE" --format raw -o spied --pid "$(cat pid)" &>/dev/null || true
	wait $!
	largest_error <(by_function <spied | grep -E '^(smooth|threshold) ') <(ours)
}

for ((run = 0; run < REPEATS; run++)); do
	spin_all
done
if command -v perf >/dev/null; then
	compare 'added to the program' % '<=2' 'next added' 'perf record' 'next perf_added'
else
	measure 'added to the program' % '<=2' 'next added'
fi
measure 'the same, by timers' % '<=2' 'next added_by_timers'
measure 'largest error of a share' points '<=5' native
measure 'the same, by timers' points '<=5' 'native "$SAMPLED/without_perf"'
measure 'the same, for Python' points '<=5' python_truth
if command -v perf >/dev/null; then
	compare 'CPU time' ms '<=0.5x' 'next cpu' 'perf record' 'next perf_cpu'
	compare 'size of the whole dump' KiB '<=0.1x' 'next size' 'perf record' 'next perf_size'
	rm cpu perf_cpu size perf_size
	for ((run = 0; run < REPEATS; run++)); do
		transcode_all
	done
	compare 'CPU time, with GStreamer and x264' ms '<=0.5x' 'next cpu' 'perf record' 'next perf_cpu'
	compare 'size of that dump' KiB '<=0.1x' 'next size' 'perf record' 'next perf_size'
	ours_steady=$(jq -n "-$(steady "${RECORD[@]}") + $(steady "${RECORD[@]}" --stacks)")
	perf_steady=$(steady "${PERF[@]}")
	REPEATS=1 compare 'steady CPU time, each second' ms - "echo $ours_steady" 'perf record' "echo $perf_steady"
	REPEATS=1 compare 'the same, with unwinding' ms - "echo $ours_steady" \
		'perf record, script' 'jq -n "$perf_steady + $(perf_unwinding)"'
	REPEATS=1 measure 'largest difference from perf' points '<=5' beside_perf
else
	skip 'beside perf' 'no perf'
fi
if py_spy=$("$ROOT/tools/conda" py-spy); then
	REPEATS=1 measure 'largest difference from py-spy' points '<=5' beside_py_spy
else
	skip 'beside py-spy' 'no micromamba'
fi
