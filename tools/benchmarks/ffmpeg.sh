# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# The CPU time that recording adds to a launched FFmpeg, which has the preloaded hooks.
. "$(dirname "$0")/lib.sh"

if ! command -v ffmpeg >/dev/null; then
	skip 'FFmpeg' 'it is not installed'
	exit
fi

readonly FRAMES=300 LOOPS=20 ENCODE='-c:v libx264 -preset veryfast'

# timed FILE COMMAND: a line of shell that leaves the command's own CPU time in FILE.
timed() {
	echo "TIMEFORMAT='%3U %3S'; { time $2; } 2>$1"
}

seconds_in() {
	awk '{ print $1 + $2 }' "$1"
}

# recorded COMMAND FRAMES: gives the CPU time of the recorder, from its start to its closing report.
recorded() {
	local total

	total=$(cpu_seconds stagetrace record --force -o run.stg -- bash -c "$(timed own "$1")")
	stagetrace report --format json run.stg | jq -e ".lost_events == 0 and .events >= 6 * $2" >/dev/null
	jq -n "$total - $(seconds_in own)"
}

# Two runs of a transcode differ by more than the hooks take. So they are timed on a tiny picture,
# which makes the same calls. Gives seconds for each frame.
hooks() {
	local command="ffmpeg -nostdin -v error -stream_loop $((LOOPS - 1)) -i tiny.mp4 $ENCODE -f null -"

	recorded "$command" $((LOOPS * FRAMES)) >/dev/null
	bash -c "$(timed plain "$command")"
	jq -n "($(seconds_in own) - $(seconds_in plain)) / ($LOOPS * $FRAMES)"
}

for clip in 1280x720:clip 32x18:tiny; do
	# shellcheck disable=SC2086 # options
	ffmpeg -nostdin -v error -f lavfi -i "testsrc2=s=${clip%:*}:r=30" -frames:v $FRAMES $ENCODE "${clip#*:}.mp4"
done
for ((repeat = 0; repeat < REPEATS; repeat++)); do
	each=$(hooks)
	recorder=$(recorded "ffmpeg -nostdin -v error -re -i clip.mp4 $ENCODE -f null -" $FRAMES)
	echo "$(seconds_in own) $recorder $each" >>runs
done
awk '{ print 1000 * $1 }' runs | print_row '10 s of a 720p30 transcode' ms -
awk '{ print 1000 * $2 }' runs | print_row '  the recorder, with its start and end' ms -
awk '{ print 1e6 * $3 }' runs | print_row '  the hooks, for each frame' us -
awk "{ print 100 * (\$2 + $FRAMES * \$3) / \$1 }" runs | print_row '  all that is added' % '<=0.25'
