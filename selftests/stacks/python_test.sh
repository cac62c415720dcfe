#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # jq has variables too
# Python's functions in the stacks.
# shellcheck source=stacks.sh
. "$(dirname "$0")/stacks.sh"

readonly SCRIPT=$HERE/known.py

# frame NAME TEXT: a regex for the function NAME, at the line of the script that has TEXT.
frame() {
	echo "$1 \\([^;]*/known\\.py:$(grep -nF -- "$2" "$SCRIPT" | tail -n 1 | cut -d : -f 1)\\)"
}

expect_python_stacks() {
	record run -- "$1" "$SCRIPT" napping 20
	expect_match run.folded "^shop;post;.*;$(frame main 'post(mode)');$(frame post '    smooth()');smooth \\([^;]*\\) [0-9]+\$"
	expect_match run.folded "^shop;post;.*;$(frame rest time.sleep);[^;]*(sleep|select)"
	expect_figures run 'any(stage("post").functions[]; .function_name == "smooth" and (.file | endswith("known.py")) and .line > 0)'
}

test_functions_have_their_files_and_lines() {
	expect_python_stacks /usr/bin/python3
}

test_the_oldest_python_has_them_too_and_without_perf_events() {
	local prefix

	prefix=$("$ROOT/tools/conda" oldest-python) || skip 'needs micromamba'
	THROUGH=without_perf expect_python_stacks "$prefix/bin/python3"
}

test_the_newest_python_has_them_too() {
	local prefix

	prefix=$("$ROOT/tools/conda" newest-python) || skip 'needs micromamba'
	expect_python_stacks "$prefix/bin/python3"
}

test_native_functions_come_below_the_python_function_that_called_them() {
	record run -- /usr/bin/python3 "$SCRIPT" native 60
	expect_match run.folded "^shop;post;.*;$(frame post 'list(map(');$(frame pack zlib.compress);(.*;)?deflate[; ]"
}

# Each visit lasts about as long as it takes the recorder to wake up for a sample.
test_a_function_stays_in_its_stage_though_it_is_read_after_the_sample() {
	record run --stack-rate 997 -- /usr/bin/python3 "$SCRIPT" turns 2000
	expect_figures run 'stage("count") | ms("post") < ms("tally") / 10'
}

test_a_wait_for_the_gil_names_the_function_that_held_it() {
	record run -- /usr/bin/python3 "$SCRIPT" gil 25
	expect_match run.folded "^shop;post;.*;$(frame rest time.sleep);\\(waiting for the GIL\\);hog \\([^;]*\\) [0-9]+\$"
	expect_figures run 'stage("post") | share("(waiting for the GIL)").waiting > 0 and share("hog").waiting == 0'
}

test_the_layouts_are_those_of_the_installed_headers() {
	[[ -f /usr/include/python3.11/Python.h ]] || skip 'needs the headers of Python 3.11'
	grep -qF "$("$ROOT/tools/python-layout" /usr/include/python3.11)" "$ROOT/user/source/stacks/python_layout.c"
}

tap_main "$@"
