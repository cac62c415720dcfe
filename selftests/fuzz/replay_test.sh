#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Each fuzz target on its seeds, and on the inputs with which it once found a fault.
. "$(dirname "$0")/../tap.sh"

# ASan needs terabytes of address space, and has a limit of its own.
replay() {
	[[ -n ${SANITIZED:-} ]] || ulimit -v $((512 << 10))
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:max_allocation_size_mb=64 timeout 60 "$BIN/$1" "$HERE/inputs/$1"/*
}

test_no_kept_config_does_harm() { replay config; }
test_no_kept_dump_does_harm() { replay dump; }
test_no_kept_series_of_events_does_harm() { replay events; }
test_no_kept_records_of_ffmpeg_do_harm() { replay ffmpeg; }
test_no_kept_records_of_runtimes_do_harm() { replay runtimes; }
test_no_kept_json_does_harm() { replay json; }
test_no_kept_probe_spec_does_harm() { replay probe; }
test_no_kept_region_does_harm() { replay region; }
test_no_kept_rule_does_harm() { replay rule; }
test_no_kept_records_of_gstreamer_do_harm() { replay gst; }
test_no_kept_wait_table_does_harm() { replay waits; }
test_no_kept_url_does_harm_or_leaks_a_secret() { replay url; }
test_no_kept_pattern_does_harm() { replay pattern; }
test_no_kept_list_of_kernel_symbols_does_harm() { replay kallsyms; }
test_no_kept_format_of_a_tracepoint_does_harm() { replay tracefs; }
test_no_kept_reading_of_a_sensor_does_harm() { replay sensors; }
test_no_kept_file_of_proc_does_harm() { replay procfs; }
test_no_kept_start_of_a_program_does_harm() { replay program; }
test_no_kept_elf_file_does_harm() { replay elf; }
test_no_kept_sampled_library_does_harm() { replay stacks; }

tap_main "$@"
