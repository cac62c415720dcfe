# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the tests of Python programs share.

# Debian's, which has OpenCV.
PYTHON=/usr/bin/python3
export PYTHONDONTWRITEBYTECODE=1
unset PYTHONPATH

# use_python ENVIRONMENT: PYTHON becomes that of an environment of tools/conda.
use_python() {
	local prefix

	prefix=$("$ROOT/tools/conda" "$1") || exit
	PYTHON=$prefix/bin/python
}

# each_python COMMAND...: with Debian's Python, the oldest and the newest.
each_python() {
	"$@"
	use_python oldest-python
	"$@"
	use_python newest-python
	"$@"
}

# record [OPTION...] -- ARGUMENT...: of Python. Leaves report.json, out and err.
record() {
	local options=()

	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	expect_status "${STATUS:-0}" stagetrace record --force -o run.stg "${options[@]}" -- "$PYTHON" "${@:2}"
	stagetrace report --format json run.stg >report.json
}

# expect_streams MODULE STREAM=COMPLETED...: those are all the streams of that module.
expect_streams() {
	expect_equal "$1: $(jq -r -L "$ROOT/selftests" --arg name "$1" 'include "report";
		[stage($name).stream_profiles[] | "\(.stream_name)=\(.completed)"] | sort | join(" ")' report.json)" \
		"$1: ${*:2}"
}
