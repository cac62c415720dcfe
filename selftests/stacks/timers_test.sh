#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Where perf events are forbidden, a program does the same while its timers sample it as it does alone.
# shellcheck source=stacks.sh
. "$(dirname "$0")/stacks.sh"

# is_unchanged MODE REGEX: that is a stack which was sampled meanwhile.
is_unchanged() {
	side_effects "$1" >alone
	THROUGH=without_perf record run --stack-rate 1000 -- side_effects "$1"
	diff alone run.out
	expect_match run.folded "$2"
}

test_no_call_is_interrupted_or_comes_back_short() {
	is_unchanged calls ';main;(calls;)?spin '
	expect_match alone '^0 failures'
}

test_a_program_keeps_sigprof_and_every_other_signal_and_may_block_them_all() {
	is_unchanged signals 'start_thread;(busy;)?spin '
}

test_a_nearly_full_stack_and_a_coroutines_do_not_overflow() {
	is_unchanged stacks 'spin'
}

test_a_program_has_no_signal_stack_until_it_sets_its_own() {
	is_unchanged alternate ';busy;spin '
}

test_setuid_cancellation_fork_and_exec_work() {
	is_unchanged library 'spin '
}

# Neither the program nor the preloaded library is ever sanitized, so one run covers the recorder.
tap_main "${1:-${SANITIZED:+setuid}}"
