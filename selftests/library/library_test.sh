#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library, from a program's calls to the figures in the report.
# shellcheck disable=SC2016 # jq has variables too
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/scenario.sh"

test_a_program_runs_the_same_with_no_recorder() {
	expect_status 0 "$SCENARIO" frames 100000
	expect_equal "$(cat out err)" ""
	STAGETRACE_RECORDER=1:2:0:10:1 expect_status 0 "$SCENARIO" forks 3
	STAGETRACE_RECORDER=nonsense expect_status 0 "$SCENARIO" frames 10
}

test_a_burst_from_the_first_event_on_loses_nothing() {
	record_scenario frames 10000
	expect_frames 10000
	expect_json report.json '.events == 20000'
}

test_every_event_before_a_sigkill_is_in_the_report() {
	expect_status 137 stagetrace record -o run.stg -- "$SCENARIO" killed 1000
	report
	expect_json report.json '.events == 2001, (stage("work") | .completed == 1000, .ongoing == 1)'
}

# Sleeps overrun, so each figure must lie between the program's own two timings of it.
expect_delays() {
	local row low high

	record_scenario delays 10
	for row in 'stage("five"):5' 'stage("ten"):10' 'stage("twenty"):20' overall:35; do
		read -r low high
		expect_json report.json "${row%:*} | (.latency | between($low - 0.01; $high + 0.01)),
			.minimum_latency >= ${row#*:} - 0.01, .completed == 10"
	done <out
	expect_json report.json '[modules.module_name] == ["five", "ten", "twenty"]'
}

test_stages_of_5_10_and_20_ms_show_that_and_35_ms_overall() {
	expect_delays
}

test_the_portable_clock_gives_the_same_delays() {
	STAGETRACE_CLOCK=monotonic expect_delays
}

test_a_batch_is_busy_once_and_its_early_stream_shows_the_wait() {
	record_scenario batches 10
	expect_json report.json 'overall | stream("early").latency == 38, stream("b").latency == 8'
	expect_json report.json 'stage("work") | .completed == 40, (.capacity_fps | between(499.9; 500.1))'
}

test_a_thousand_streams_come_and_go_and_inherit_no_frame() {
	record_scenario reconnects 1000
	expect_json report.json '.lost_events == 0, (stage("work") | (.stream_profiles | length == 501),
		[.completed, .unmatched, .dropped, .ongoing, .late] == [3000, 1000, 1000, 0, 0],
		(stream("shared") | [.completed, .unmatched, .dropped] == [1500, 500, 500]))'
}

test_more_names_than_the_table_holds_lose_no_frame() {
	record_scenario reconnects 40000
	expect_json report.json '.lost_events == 0,
		(stage("work") | [.completed, .dropped, .ongoing] == [120000, 40000, 0])'
}

test_sloppy_stream_handles_do_no_harm() {
	record_scenario sloppy_streams 300000
	expect_frames 16
	expect_json report.json 'stage("work") | [.stream_profiles[] | {(.stream_name): .completed}] | add
		== {twice: 2, cam: 2, "(unnamed)": 3, "(no stream)": 4, "(unknown stream)": 5}'
}

test_bad_stages_and_impossible_spans_are_counted_as_lost() {
	record_scenario bad_calls
	expect_json report.json '.events == 20, .lost_events == 10, stage("work").completed == 10'
	expect_match err '10 of the lost events had no valid stage'
}

test_long_and_null_names_stay_distinct() {
	record_scenario long_names
	expect_json report.json '([stages.completed] | sort == [1, 2, 3]),
		([stages.stream_profiles[].stream_name] | unique | length == 3)'
}

test_stages_past_the_limit_are_counted_as_lost() {
	record_scenario many_stages 4100
	expect_json report.json '.events == 2 * 4094, .lost_events == 12, all(stages; .completed == 1)'
}

test_spans_are_exact_whenever_they_lie() {
	record_scenario spans
	expect_frames 1000
	expect_json report.json '(stage("past").latency | between(1.234566; 1.234568)),
		stage("long").latency == 7200000, stage("empty").latency == 0,
		(stage("work") | .maximum_latency == 10, .longest_stall == 100, .capacity_fps == 100)'
}

test_thousands_of_short_threads_give_their_chunks_back() {
	# More threads than the buffer has chunks.
	record_scenario churn 20000
	expect_frames 40000
}

test_an_end_on_another_thread_never_precedes_its_begin() {
	record_scenario relay 5000
	expect_frames 5000
}

test_a_reused_key_passed_between_threads_is_never_dropped() {
	record_scenario relay 5000 reused
	expect_frames 5000
}

test_calls_from_a_signal_handler_are_all_kept() {
	record_scenario signals 400000
	expect_frames 400000
	expect_json report.json "stage(\"handler\") | .completed == $(cat out), .unmatched == 0"
}

test_forked_children_keep_their_handles() {
	record_scenario forks 200
	expect_frames 2001
}

test_a_program_is_followed_through_exec() {
	record_scenario execs 20
	expect_frames 200
}

test_errno_is_kept_even_with_the_descriptor_closed() {
	record_scenario keeps_errno 100
	expect_frames 500
}

test_load_spans_are_kept_for_a_late_recorder_and_counted_once() {
	"$SCENARIO" loads &
	wait_until test -e ready
	expect_status 0 stagetrace record -o run.stg -p $!
	report
	expect_json report.json '.events == 8,
		(stage("model") | .completed == 4, .unmatched == 0, .maximum_latency >= 250)'
}

test_a_file_size_limit_does_not_kill_the_program() {
	expect_status 0 stagetrace record -o run.stg -- prlimit --fsize=4096 "$SCENARIO" frames 10
	expect_match err "raise 'ulimit -f'"
}

test_the_header_is_c99_and_cxx11_and_the_shared_library_needs_only_libc() {
	local compiler sanitizers=${SANITIZED:+-fsanitize=address,undefined}

	cat >app.c <<-'END'
		#include <stagetrace.h>
		int main(void)
		{
			stagetrace_stage_t work = stagetrace_stage("test", "work", "PROCESS", 0);
			stagetrace_stream_t cam = stagetrace_stream_open("cam");
			void (*end)(stagetrace_stage_t, stagetrace_stream_t, int64_t) = stagetrace_end;
			int64_t frame = 0;
			stagetrace_begin(work, cam, frame++);
			end(work, cam, 0);
			return !stagetrace_enabled() || frame != 1;
		}
	END
	for compiler in 'cc -std=c99' 'c++ -std=c++11 -x c++'; do
		$compiler ${sanitizers:+"$sanitizers"} -Wall -Wextra -pedantic -Werror -I"$ROOT/include" app.c -L"$BUILD/lib" \
			-Wl,-rpath,"$BUILD/lib" -lstagetrace
		expect_status 0 stagetrace record --force -o run.stg -- ./a.out
		report
		expect_frames 1
	done
	readelf -d "$BUILD/lib/libstagetrace.so" | grep NEEDED | grep -Ev 'ld-linux|lib(a|ub)san' >needed
	expect_equal "$(grep -o '\[.*\]' needed)" '[libc.so.6]'
}

test_a_thread_may_outlive_dlclose() {
	local sanitizers=${SANITIZED:+-fsanitize=address,undefined}

	cat >app.c <<-'END'
		#include <dlfcn.h>
		#include <pthread.h>
		#include <stagetrace.h>
		#define CALL(name) ((__typeof__(&name))dlsym(library, #name))
		static void *run(void *path)
		{
			void *library = dlopen(path, RTLD_NOW);
			stagetrace_stage_t work = CALL(stagetrace_stage)("test", "work", "PROCESS", 0);
			CALL(stagetrace_begin)(work, 0, 1);
			CALL(stagetrace_end)(work, 0, 1);
			dlclose(library);
			return NULL;
		}
		int main(int argc, char **argv)
		{
			pthread_t thread;
			return pthread_create(&thread, NULL, run, argv[1]) || pthread_join(thread, NULL);
		}
	END
	cc ${sanitizers:+"$sanitizers"} -I"$ROOT/include" app.c -pthread -ldl
	expect_status 0 stagetrace record -o run.stg -- ./a.out "$BUILD/lib/libstagetrace.so"
	report
	expect_frames 1
}

test_the_example_accounts_for_every_frame_and_blames_its_detectors() {
	expect_status 0 stagetrace record -o run.stg -- "$BUILD/examples/cameras"
	report
	expect_json report.json '(overall | .counter == 360, .ongoing == 0), bottleneck == "detect",
		(stage("detect"; "INPUT_QUEUE") | .counter == 360, .dropped > 0)'
}

tap_main "$@"
