#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The cases of cases.sh, on records that were stored from real runs: records/N.tar.xz has those of
# FFmpeg N, with FFmpeg's own counts of the frames. FFmpeg 5 has one thread, and 9 one for each stage.
#
#   FFMPEG=PATH replay_test.sh [PATTERN]    runs the cases for real, with that ffmpeg
#   FFMPEG=PATH STORE=1 replay_test.sh      and stores the records anew
. "$(dirname "$0")/../tap.sh"
. "$HERE/cases.sh"

RECORDS=$(mktemp -d)
trap 'rm -rf "$RECORDS"' EXIT

# rerun [FROM TO]: the latest records again, as replay.c says.
rerun() {
	"$BIN/replay" "$@" <"$RECORDS/$VERSION/$RUN" >trace.stg 2>facts
	stagetrace report --format json trace.stg >report.json
}

# With SCRIPT, that runs with the command as its arguments. With SIGNAL, it gets that after two seconds.
# With LIVE_INPUT, it reads so many seconds of H.264 in real time, with a key frame every half second.
# The sender starts once the command is ready.
capture() {
	local command=("$FFMPEG" -nostdin -v error -y "$@") status=0

	[[ ! -f $RECORDS/$VERSION/$RUN ]] || return 0
	[[ -f in.mp4 ]] || cp "$RECORDS"/clips/* .
	[[ -z ${SCRIPT:-} ]] || command=(timeout -s KILL 60 bash -c "$SCRIPT" - "${command[@]}")
	[[ -z ${SIGNAL:-} ]] || command=(timeout --foreground -k 10 -s "$SIGNAL" 2 "${command[@]}")
	if [[ -n ${LIVE_INPUT:-} ]]; then
		sleep 1
		ffmpeg -nostdin -v error -re -f lavfi -i "testsrc=s=64x48:r=30:d=$LIVE_INPUT" "${X264[@]}" \
			-tune zerolatency -bf 0 -g 15 -flush_packets 1 -f mpegts -
	fi | LD_PRELOAD=$BUILD/lib/stagetrace/libstagetrace-preload.so.0 \
		"$BIN/capture" "$RECORDS/$VERSION/$RUN" "${command[@]}" || status=$?
	[[ $status == 0 || -n ${SIGNAL:-} ]] || fail "ffmpeg gave $status"
}

run() {
	RUN=$1
	"$RECORDER" "${@:2}"
	rerun
}

# Of a playlist, the segments.
frames_count() {
	case $1 in
	*.crc) grep -c ^0, "$1" ;;
	*.m3u8) grep -c ^#EXTINF "$1" ;;
	*) ffprobe -v error -count_packets -select_streams "$2" -show_entries stream=nb_read_packets \
		-of default=nw=1:nk=1 "$1" | sed -n 1p ;;
	esac
}

frames() {
	local stream=${2:-v:0}
	local count=$RECORDS/$VERSION/$RUN.$1.${stream/:/}

	[[ -z ${FFMPEG:-} ]] || frames_count "$1" "$stream" >"$count"
	cat "$count"
}

# shellcheck disable=SC2034 # for the cases
use_version() {
	VERSION=$1
	PASSTHROUGH=(-fps_mode passthrough) CONSTANT_RATE=(-fps_mode cfr)
	((VERSION > 4)) || PASSTHROUGH=(-vsync 0) CONSTANT_RATE=(-vsync 1)
}

if [[ -n ${FFMPEG:-} ]]; then
	RECORDER=capture
	version=$("$FFMPEG" -version | grep -oP '^ffmpeg version n?\K\d+')
	mkdir "$RECORDS/$version" "$RECORDS/clips"
	(cd "$RECORDS/clips" && clips_make)
else
	RECORDER=true
	for archive in "$HERE"/records/*.tar.xz; do
		tar -C "$RECORDS" -xf "$archive"
	done
fi
for version in "$RECORDS"/[0-9]*; do
	for name in $(compgen -A function case_); do
		eval "test_in_ffmpeg_${version##*/}_${name#case_}() { use_version ${version##*/}; $name; }"
	done
done

tap_main "$@" || exit
[[ -z ${STORE:-} ]] || tar -C "$RECORDS" --sort=name --owner=0 --group=0 --mtime=@0 \
	-cJf "$HERE/records/${version##*/}.tar.xz" "${version##*/}"
