#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Mistakes in a --probe for the kernel. None of these gets as far as the kernel.
. "$(dirname "$0")/../tap.sh"

# mistaken SPEC REGEX
mistaken() {
	expect_status 2 stagetrace record --probe "$1"
	expect_match err "$2"
}

test_points_must_be_whole_distinct_and_both_in_the_kernel() {
	mistaken a=kernel: 'not of the form kernel:FUNCTION'
	mistaken a=tracepoint:npu..tracepoint:npu:done 'not of the form tracepoint:SYSTEM:NAME'
	mistaken a=tracepoint:npu:start 'one moment'
	mistaken a=kernel:submit..done 'both points must be in the kernel'
	mistaken a=./app:submit..kernel:done 'both points must be in the kernel'
	mistaken a=kernel:submit..kernel:submit 'the same'
	mistaken a=kernel:a..kernel:b..kernel:c 'only once'
}

test_a_name_cannot_carry_a_path_or_a_second_command_into_tracefs() {
	mistaken a=tracepoint:npu/x:start..tracepoint:npu:done 'not of the form'
	mistaken 'a=kernel:submit x=@secret' 'not of the form'
	mistaken $'a=kernel:submit\n-:theirs' 'not of the form'
	mistaken a=kernel:submit+4 'not of the form'
}

test_a_function_takes_arguments_and_a_tracepoint_fields() {
	mistaken a=kernel:submit,frame=id 'no argument'
	mistaken a=kernel:submit..tracepoint:npu:done,frame=arg0 'give end-frame='
	mistaken a=tracepoint:npu:start..kernel:done,stream=queue 'give end-stream='
}

tap_main "$@"
