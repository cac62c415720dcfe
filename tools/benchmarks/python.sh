# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What the package, the probes and the automatic stages cost a Python program, in its own CPU time.
. "$(dirname "$0")/lib.sh"

readonly PROGRAM=$ROOT/tools/benchmarks/python.py STARTS=20
export PYTHONPYCACHEPREFIX=$PWD/bytecode
unset PYTHONDONTWRITEBYTECODE

# recorded NAME [OPTION...]
recorded() {
	stagetrace record --force -o run.stg "${@:2}" -- "$python" "$PROGRAM" "$1" 2>/dev/null
	stagetrace report --format json run.stg | jq -e '.events > 0 and .lost_events == 0' >/dev/null
}

alone() {
	PYTHONPATH=$BUILD/lib/stagetrace-python "$python" "$PROGRAM" "$1"
}

# start_time [COMMAND...]: in ms, under that command. It leaves the command's own time out.
start_time() {
	"$@" bash -c 'TIMEFORMAT="%3U %3S"; time for ((i = 0; i < $1; i++)); do "$0" -c pass; done' \
		"$python" $STARTS 2>&1 | awk -v starts=$STARTS 'NR == 1 { print 1000 * ($1 + $2) / starts }'
}

added_start() {
	jq -n "$(start_time stagetrace record --force -o run.stg --) - $(start_time)"
}

# In percent of a frame's time.
added_to_loop() {
	jq -n "($(recorded loop) - $("$python" "$PROGRAM" loop)) * 30 / 1e4"
}

if ! python=$("$ROOT/tools/conda" viztracer)/bin/python; then
	skip 'Python' 'there is no micromamba to fetch VizTracer and the runtimes with'
	exit
fi
for span in with_block begin_and_end decorator; do
	compare "${span//_/ }" ns '<=0.5x' "recorded $span" "VizTracer's call" '"$python" "$PROGRAM" viztracer_call'
	measure '  with no recorder' ns '<100' "alone $span"
done
compare 'with block' ns - 'recorded with_block' "VizTracer's block" '"$python" "$PROGRAM" viztracer_block'
measure 'a call that is probed' ns - 'recorded probe --probe call=py:python:probed_function'
added_start >/dev/null
measure "added to Python's start" ms '<20' added_start
measure '  with no cached bytecode' ms '<20' \
	'rm -rf "bytecode$BUILD"; PYTHONDONTWRITEBYTECODE=1 added_start'

python=$("$ROOT/tools/conda" runtimes)/bin/python
ffmpeg -v error -f lavfi -i testsrc=s=64x48:r=30:d=4 -c:v mjpeg in.avi
PYTHONPATH=$ROOT/selftests/python "$python" -c 'import onnx_model; onnx_model.write("model.onnx")'
measure 'automatic stages, in a 30 fps loop' % '<0.5' added_to_loop
