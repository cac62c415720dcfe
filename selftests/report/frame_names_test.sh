#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What the list of the slowest frames calls a frame.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# slowest_of FIRST_KEY STEP [FACTORY [OPTION...]]: the name of the slow one of 300 frames at 25 fps,
# which is the 200th.
slowest_of() {
	awk -v first="$1" -v step="$2" -v factory="${3:--}" 'BEGIN {
		print "stage shop decode PROCESS\ndescribe 0", factory
		for (i = 0; i < 300; i++)
			printf "%dms span 0 door %.0f %dms\n", 40 * (i + 1), first + i * step, i == 199 ? 30 : 1
	}' | make_dump >run.stg
	stagetrace report run.stg --slowest 1 "${@:4}" | sed -n 's/.*door, \(.*\) of shop, ending.*/\1/p'
}

test_a_count_is_shown_as_it_is() {
	expect_equal "$(slowest_of 0 1)" 'frame 199'
	expect_equal "$(slowest_of 0 16)" 'frame 3184'
}

test_a_pts_in_nanoseconds_is_shown_as_a_time() {
	expect_equal "$(slowest_of 9294295 40000000)" 'frame at PTS 7.969 s'
	# A file, which GStreamer reads at ten times its speed.
	expect_equal "$(slowest_of 0 400000000 avdec_h264)" 'frame at PTS 79.600 s'
}

test_other_keys_give_way_to_the_frames_place_in_its_stream() {
	expect_equal "$(slowest_of 1549406908 3600 rtph264depay)" 'frame #200'
	expect_equal "$(slowest_of 0 400000000)" 'frame #200'
	expect_equal "$(slowest_of 1549406908 3600 rtph264depay --from 4s)" 'frame #100'
}

tap_main "$@"
