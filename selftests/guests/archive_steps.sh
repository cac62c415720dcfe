# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# What a user does with an unpacked archive. archive_test.sh checks the files that this leaves.
stagetrace doctor --format json >doctor.json
LD_DEBUG=files LD_DEBUG_OUTPUT=loader stagetrace record -o gst.stg -- gst-launch-1.0 -q \
	videotestsrc num-buffers=20 ! video/x-raw,width=64,height=48 ! videoconvert ! queue ! \
	identity name=slow sleep-time=50000 ! fakesink 2>gst.err
grep -h 'calling init' loader.* >gst.loaded
rm loader.*
stagetrace report --format json gst.stg >gst.json
stagetrace record -o app.stg -- app 2>app.err
stagetrace report --format json app.stg >app.json
