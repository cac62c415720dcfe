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
test_no_kept_json_does_harm() { replay json; }
test_no_kept_probe_spec_does_harm() { replay probe; }
test_no_kept_region_does_harm() { replay region; }
test_no_kept_rule_does_harm() { replay rule; }

tap_main "$@"
