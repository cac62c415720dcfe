#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The option table: the command line, config files, the man page, and --phase.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/shop.sh"

# refuse_config REGEX TEXT
refuse_config() {
	printf '%b' "$2" >config.json
	expect_refusal 2 "$1" --config config.json
}

test_a_wrong_value_names_the_option_the_value_and_the_range() {
	expect_refusal 2 "--storage-limit '1023K': give from 1M to " -o dir --storage-limit 1023K
	expect_refusal 2 "--storage-limit 'big': .*from 1M to " -o dir --storage-limit big
	expect_refusal 2 "--flight-recorder '2h': give from 100ms to 1h" -o dir --flight-recorder 2h
	expect_refusal 2 "--delay '-1': .*from 0 to 3650d" --delay -1
	expect_refusal 2 "--sample 'cpu@11': give cpu a rate from 0.01 to 10 Hz" --sample cpu@11
	expect_refusal 2 "--sample 'cpu@nan': " --sample cpu@nan
	expect_refusal 2 "no sampler 'heat': choose cpu, .*thermal" --sample cpu,heat
	expect_refusal 2 "--phase 'run': choose load, execute" --phase run
	expect_refusal 2 "--metrics-listen ':99999': .*1 to 65535" --metrics-listen :99999
	expect_refusal 2 "--trigger 'a:latency': .*in quotes" --trigger a:latency
	expect_refusal 2 "--trigger 'a:stall>soon': .*from 1us to 1d" --trigger 'a:stall>soon'
	expect_refusal 2 "--trigger 'm:stall>2s': .*from 1us to under 500 ms, or a longer --flight-recorder" \
		-o dir --flight-recorder 500ms --trigger 'm:stall>2s'
	expect_refusal 2 "no user 'no-such-user'" --user no-such-user
	expect_refusal 2 "the nearest is --duration" --durration 1
	[[ ! -e dir ]] || fail "the directory was made"
}

test_options_that_need_or_exclude_others_say_so() {
	expect_refusal 2 '--trigger needs --flight-recorder' --trigger '*:dropped'
	expect_refusal 2 '--storage-limit needs --output' --storage-limit 1M
	expect_refusal 2 '--no-dump or --output, not both' --no-dump -o run.stg
	expect_refusal 2 'command or --follow, not both' --follow shop
}

test_a_config_as_people_write_it_works_and_the_command_line_wins() {
	printf '\xef\xbb\xbf{\r\n // "a"\r\n "storage_limit": "200MB", # b\r\n "output": "a//#b", /* c */\r\n' >config.json
	printf ' "streams": "on", "force": true, "duration": 90, "delay": null,\r\n' >>config.json
	printf ' "sample": ["cpu@2", "memory",], "pid": [1, 2],\r\n}\r\n' >>config.json
	expect_status 0 stagetrace record --duration 5s --config config.json --force=off --sample disk --print-config
	expect_json out '. == {output: "a//#b", force: false, pid: ["1", "2"], duration: "5s", streams: true,
		sample: ["disk"], "storage-limit": "200MB"} + {buffer, phase, "probe-rate", "memory-limit"}'
	expect_json out '[.buffer, .phase] == ["32M", ["load,execute"]]'
}

test_printed_options_are_a_config_that_gives_the_same_options() {
	stagetrace record --config "$ROOT/dist/config.json" --print-config >first.json
	stagetrace record --config first.json --print-config | cmp - first.json
	expect_status 0 stagetrace record -o dir --flight-recorder 5s --print-config
	expect_json out '[."storage-limit", ."after-trigger"] == ["256M", "1s"]'
}

test_a_bad_config_gets_its_line_and_its_cause() {
	refuse_config "config.json:2: unknown key 'storage-limt'; the nearest is 'storage-limit'" '{\n"storage-limt": 1}'
	refuse_config "config.json:1: buffer '1G': give from 4K to 256M" '{"buffer": "1G"}'
	refuse_config "streams 'maybe': give on or off" '{"streams": "maybe"}'
	refuse_config 'config.json:3: this is not JSON' '{\n"delay": 1\n"duration": 2}'
	refuse_config 'this is not JSON' '{"delay": "1\x5c'
	refuse_config 'delay is given twice' '{"delay": 1, "delay": 2}'
	refuse_config 'sample: give a value or a plain list' '{"sample": {"cpu": 1}}'
	refuse_config 'expected an object' '["delay"]'
	refuse_config 'zero byte' '{"output": "a\\u0000b"}'
	refuse_config 'is empty' '// nothing\n'
	refuse_config 'not text in UTF-8' '\xff\xfe{\0}\0'
	expect_refusal 2 'cannot read nothing.json' --config nothing.json
	expect_refusal 2 'at most 1 MiB' --config /dev/zero
}

test_the_dump_holds_the_options() {
	stagetrace record -o run.stg --buffer 7M -- "$SHOP" 1 1000
	# The start block's payload is raw deflate, which gzip takes once it has a header.
	{ printf '\x1f\x8b\x08\0\0\0\0\0\0\0' && tail -c +81 run.stg; } | { gzip -dc 2>/dev/null || true; } |
		tr '\0' '\n' | grep -aA1 '^options$' | tail -n 1 >stored.json
	expect_json stored.json ". == $(stagetrace record -o run.stg --buffer 7M --print-config)"
}

test_the_man_page_has_every_option_of_the_help_and_no_warning() {
	local option

	MANWIDTH=200 expect_status 0 man --warnings -l "$BUILD/share/man/man1/stagetrace.1"
	expect_equal "$(cat err)" ''
	for option in $({ stagetrace top --help && stagetrace report --help; } | grep -oE '^ +(-., )?--[a-z0-9-]+' | grep -oE -- '--.*'); do
		expect_match out "^ +(-., )?$option\b"
	done
	expect_match out 'From 4K to 256M. Default: 32M.'
}

test_a_load_of_an_hour_ago_reaches_a_late_recorder_and_is_no_bottleneck() {
	LOAD=1 "$SHOP" 20 1000 >/dev/null &
	wait_until grep -q memfd:stagetrace "/proc/$!/maps"
	stagetrace record -o run.stg -p $!
	report run.stg
	expect_json report.json '(stage("model") | [.completed, .latency]) == [1, 900] and bottleneck != "model"'
}

test_phase_records_only_its_stages_and_loses_nothing() {
	LOAD=1 stagetrace record --phase load -o load.stg -- "$SHOP" 5 1000
	report load.stg
	expect_json report.json '[.events, .lost_events, [modules.module_name]] == [2, 0, ["model"]]'
	LOAD=1 stagetrace record --phase execute -o execute.stg -- "$SHOP" 5 1000
	report execute.stg
	expect_json report.json "[.events, .lost_events] == [5 * $EVENTS_A_TICK, 0] and all(modules; .module_name != \"model\")"
}

tap_main "$@"
