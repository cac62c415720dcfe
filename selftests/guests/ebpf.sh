# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016,SC2317 # jq has variables too, and tap_main calls the tests
# The checks of what inside.sh records with eBPF. A guest's times are emulated and can be far too
# long, so they are held to their floors and to each other.

ebpf_tests() {
	test_the_verifier_accepts_every_program() {
		expect_equal "$(cat "$OUT/verify.out")" "$(cd "$ROOT/bpf" && printf '%s\n' *.bpf.c | sed 's/c$/o: accepted/')"
	}

	test_a_probe_reads_its_arguments_and_counts_each_child_once() {
		check no_camera '(stage("detect") | .completed == 18 and .counter == 18,
				stream("door").minimum_latency >= 2, stream("yard").minimum_latency >= 6),
			(stage("stack") | [.stream_profiles[] | .stream_name, .completed] == ["-1", 9, "-2", 9])'
	}

	test_usdt_probes_raise_their_semaphores() {
		check usdt 'stage("shop") | stream("-7") | .completed == 10, .unmatched == 0, .minimum_latency >= 3'
	}

	test_a_function_that_leaves_by_a_jump_is_timed_at_its_caller() {
		check jump 'stage("npu") | .completed == 30, .minimum_latency >= 10'
	}

	test_an_exception_passes_through_a_probed_function() {
		outcome exception 3
		expect_equal "$(cat "$OUT/exception.out")" 'caught 10'
		expect_json "$OUT/exception.json" 'stage("model") | .completed >= 20, .completed + .unknown == 30'
	}

	test_a_missing_tracepoint_is_named_and_the_other_sources_go_on() {
		expect_match "$OUT/no_camera.err" "no tracepoint vb2:vb2_buf_queue; load the video device's driver"
		outcome only_no_camera 1
		check ebpf_doctor 'entry("sched").supported, entry("uprobes").supported,
			(entry("v4l2") | (.supported | not) and (.detail | test("driver")))'
	}

	test_the_scheduler_tells_running_from_blocked_from_waiting() {
		check scheduler '.lost_events == 0,
			(stages | (.running_time + .cpu_wait_time + .blocked_time) / .latency | between(0.999; 1.001)),
			(stage("spins") | .running_time >= 19, .blocked_time < .running_time / 10),
			(stage("sleeps") | .blocked_time >= 18, .running_time < .blocked_time / 3),
			(stage("shares") | .running_time >= 19, .cpu_wait_time > .running_time, .blocked_time < .running_time / 10)'
		expect_match "$OUT/scheduler.err" 'Running +CPU wait +Blocked'
	}

	test_the_verdict_says_why_a_stage_is_slow() {
		check scheduler 'def reason($name): pipeline($name).pipeline_profiles[0].bottleneck.reason;
			(reason("sleeps") | test("is blocked")), (reason("shares") | test("waits for a CPU"))'
	}

	test_the_scheduler_gives_the_waits_and_their_wakers_in_a_process_without_hooks() {
		check attached_waits 'bottleneck == "detect", stage("wait").utilization < 0.5, stage("detect").utilization > 0.5'
		stagetrace export "$OUT/attached_waits.stg" >trace.json
		# A timer wakes the one, and the one wakes the other.
		expect_json trace.json '[.traceEvents[].args | select(.waited > 10000 and (.flags // 0) % 4 == 1)] | group_by(.thread)
			| map(max_by(.waited)) | sort_by(.thread) | .[0].waker == .[1].thread and .[1].waker == null'
	}

	test_a_recording_of_the_load_phase_takes_the_schedulers_events_of_a_process_with_no_stage() {
		outcome no_loads 1
		expect_match "$OUT/no_loads.err" 'nothing was recorded'
	}

	# What is left is the shell, the counting program, and the sleep that has only just ended.
	test_children_that_have_gone_make_room_for_others() {
		expect_match <(tail -n 1 "$OUT/children.out") '^[23]$'
	}

	# Newer kernels attach probes without perf.
	test_a_service_gets_its_probes_or_is_told_which_capability_is_missing() {
		expect_match "$OUT/monitor.err" 'detect +2 |CAP_PERFMON is not enough.*CAP_SYS_ADMIN'
	}

	# Linux 5.10 charges maps to it, also those that are made after --user has taken effect.
	test_the_recorder_lifts_its_limit_of_locked_memory_and_the_command_keeps_its_own() {
		expect_match "$OUT/follow.limits" 'locked memory +unlimited'
		expect_equal "$(head -n 1 "$OUT/children.out")" "$(cat "$OUT/locked_memory")"
	}

	test_only_the_traced_threads_switches_are_recorded() {
		# The shell, the program and its four threads; the other process started a usleep every 5 ms.
		stagetrace export "$OUT/scheduler.stg" >trace.json
		expect_json trace.json '[.traceEvents[] | .args | select(.kind == 12).thread]
			| unique | length | between(5; 6)'
	}
}

fence_tests() {
	test_a_signal_that_interrupts_another_probe_is_seen() {
		check interrupted '.lost_events == 0, (stage("stagetrace_exerciser") | .completed == 2500, .dropped == 0)'
	}

	test_a_fence_that_is_signaled_with_an_error_is_a_drop() {
		check failures 'stage("stagetrace_exerciser") | .completed == 3, .dropped == 5'
	}
}

# Each client prints the latency that it saw, which also has its own system calls and wake-up.
codec_tests() {
	test_a_codecs_latency_runs_from_input_to_result_and_it_is_idle_in_between() {
		check paced "$(cat "$OUT/paced.out") as \$truth | (.pipeline_profiles | length) == 1,
			(stage(\"driver\") | .completed == 10, .dropped == 0, (.latency | between(35; \$truth.latency)),
				(.utilization / .fps * 1000 / .latency | between(0.85; 1.15)), .utilization < 0.6)"
	}

	test_a_codecs_clients_are_streams_and_their_waits_for_each_other_are_not_busy_time() {
		check two_clients "$(jq -cs . "$OUT/two_clients.out") as \$truths | bottleneck == \"driver\",
			(stage(\"driver\") | (.stream_profiles | length) == 2, (.utilization | between(0.8; 1.05)),
				(\$truths[] as \$truth | stream(\$truth.stream) | .completed == \$truth.frames,
					(.latency / \$truth.latency | between(0.75; 1))))"
	}
}

unsafe_ring_tests() {
	test_ebpf_is_left_out_where_it_could_crash_the_kernel_and_the_rest_goes_on() {
		expect_match "$OUT/unsafe_ring.err" 'sched: .*can crash this PREEMPT_RT kernel'
		check unsafe_ring 'stage("work") | .completed == 201, .running_time == null'
	}
}

media_tests() {
	# v4l2-ctl prints the sequence number of each buffer that it takes.
	test_a_slow_reader_shows_as_a_wait_and_the_frames_that_the_driver_skipped_as_drops() {
		local numbers

		mapfile -t numbers < <(sed -n 's/^cap dqbuf.* seq: *\([0-9]*\).*/\1/p' "$OUT/slow_reader.err")
		expect_equal ${#numbers[@]} 20
		check slow_reader "pipeline(\"video0\") | bottleneck == \"program\",
			(stage(\"driver\") | .completed == 20, .dropped > 20, .counter == $((numbers[-1] - numbers[0] + 1))),
			(stage(\"program\"; \"INPUT_QUEUE\") | .completed == 20, .dropped == 0, .p50_latency > 200),
			stage(\"program\"; \"PROCESS\").p50_latency >= 90"
	}

	# The reader takes 200 ms over each frame, and prints how many the camera has numbered.
	test_a_camera_that_is_read_directly_has_the_drivers_drops_and_each_frames_age() {
		check readers "pipeline(\"slow\") | stage(\"program\").minimum_latency >= 200,
			(stage(\"capture\"; \"V4L2\") | stream(\"/dev/video0\") | .completed == 6, .maximum_latency > 1,
				.counter == $(sed -n 's/^slow: //p' "$OUT/readers.out"))"
	}

	# Only the wait for a frame that it never takes can end the program's time with the last one.
	test_waiting_for_a_camera_is_not_the_programs_time() {
		check readers '(pipeline("poll", "epoll", "read") | stage("capture").completed == 6, stage("program").minimum_latency >= 2),
			(pipeline("poll", "epoll") | stage("program").completed == 6),
			(pipeline("v4l2-ctl") | stage("capture").completed == 3)'
	}

	test_a_fence_is_a_job_and_a_wait_for_it_has_its_own_row() {
		check together 'pipeline("fences") | (stage("vgem"; "PROCESS") | .counter == 10, .minimum_latency >= 30),
			(stage("vgem"; "WAIT").completed | between(5; 10))'
		check media_doctor 'entry("fences").supported and entry("v4l2").supported'
	}

	test_a_displays_out_fence_is_a_wait_for_vblank_and_not_work() {
		check display '[stages | .process_name] == ["VBLANK"], bottleneck == null,
			(stage("bochs-drm"; "VBLANK") | .completed == 10, .utilization == 0)'
	}

	test_all_sources_land_on_one_timeline_and_count_once() {
		check together '.lost_events == 0, (stage("outer"), stage("inner") | .counter == 10, .blocked_time >= 4),
			stage("outer").latency > stage("inner").latency, (pipeline("sim0") | stage("compute").completed > 0),
			(pipeline("video0") | stage("driver").completed == 15)'
		# Each probed call lies inside the library's frame that made it.
		stagetrace export "$OUT/together.stg" >trace.json
		expect_json trace.json '(.traceEvents | map(select(.name == "process_name") | { key: (.pid | tostring), value: .args.name })
				| from_entries) as $names
			| def slices($name): [.traceEvents[] | select(.ph == "X" and ($names[.pid | tostring] | test($name)))] | sort_by(.ts);
			[slices("outer"), slices("probes")] | transpose
			| length == 10, all(.[0].ts < .[1].ts and .[1].ts + .[1].dur < .[0].ts + .[0].dur)'
	}
}
