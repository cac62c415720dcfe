#!/bin/bash
# SPDX-License-Identifier: MIT
# No secret reaches a dump, report, page, export, message or metric.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

SECRET=hunter7f3a9c41
URL="rtsp://admin:$SECRET@door:554/$SECRET?key=$SECRET"

# expect_no_secret TRACE: nor in anything that is made of it. Leaves report.json.
expect_no_secret() {
	local format

	for format in text json csv html; do
		stagetrace report "$1" --streams --format $format >report.$format 2>>messages
	done
	stagetrace export "$1" >export.chrome 2>>messages
	stagetrace export "$1" --format cnstream >export.cnstream 2>>messages
	stagetrace check "$1" >>messages 2>&1 || true
	! grep -a $SECRET report.* export.* messages || fail "a secret of $1 shows"
}

# holds_secret DUMP...
holds_secret() {
	cat "$@" | "$BIN/inflated" >inflated
	grep -qa $SECRET inflated
}

streams() {
	jq -r '[.. | .stream_name? // empty] | unique | join(" ")' report.json
}

test_a_command_keeps_only_its_program_and_script() {
	echo true >run.sh
	stagetrace record -o run.stg -- sh -e run.sh --api-key $SECRET "$URL" 2>messages
	expect_no_secret run.stg
	! holds_secret run.stg || fail "the dump holds the secret"
	expect_json report.json '.recording.command == "sh run.sh"'
}

test_keep_arguments_keeps_them_through_an_export() {
	stagetrace record -o run.stg --keep-arguments -- true -i "$URL"
	stagetrace export run.stg >run.json
	for trace in run.stg run.json; do
		expect_equal "$(stagetrace report $trace --format json | jq -r .recording.command)" \
			"true -i $URL"
	done
}

test_urls_as_names_reach_no_dump_trigger_or_metric() {
	MODULE=$URL STREAMS=$URL stagetrace record -o dumps --flight-recorder 5s \
		--trigger '*:dropped' --trigger "$URL:dropped" --metrics-file metrics.prom \
		--name-stream "yard=*/$SECRET/yard" -- "$BIN/named" 2>messages
	expect_no_secret dumps/*.stg
	! holds_secret dumps/*.stg metrics.prom || fail "a secret was stored"
	expect_match metrics.prom 'stream="rtsp://door:554/~[0-9a-f]{6}"'
	expect_match report.json "dropped a frame on stream $(streams) "
	expect_match messages "writing a dump: $(streams)/PROCESS dropped a frame on stream $(streams) "
}

test_name_stream_names_a_url_and_its_full_form_still_selects_it() {
	STREAMS=$URL$'\n'rtsp://u:$SECRET@nvr/front/1 stagetrace record -o run.stg \
		--name-stream 'gate=rtsp://*/front*' -- "$BIN/named" 2>messages
	expect_no_secret run.stg
	expect_match <(streams) '^gate rtsp://door:554/~[0-9a-f]{6}$'
	stagetrace report run.stg --streams --format json --stream "$URL" >report.json
	expect_match <(streams) '^rtsp://door:554/~[0-9a-f]{6}$'
}

test_messages_repeat_no_secret() {
	echo "{\"name-stream\": [\"$SECRET\"]}" >config.json
	for mistake in "--name-stream=$URL" "--name-stream=$SECRET" --config=config.json \
		"--api-key=$SECRET" "--trigger=rtsp://admin:my $SECRET@door"; do
		expect_status 2 stagetrace record "$mistake" -- true
		expect_no_match err $SECRET
	done
	expect_status 1 stagetrace report "$URL"
	expect_no_match err $SECRET
}

test_other_producers_json_shows_no_url_s_secret() {
	cat >foreign.json <<-END
		{"traceEvents": [
		{"ph": "M", "name": "thread_name", "pid": "$URL", "tid": 1, "args": {"name": "$URL"}},
		{"ph": "X", "name": "GET $URL", "pid": "$URL", "tid": 1, "ts": 1, "dur": 5,
		 "args": {"url": "${URL//\//\\/}", "size": 7}},
		{"ph": "C", "name": "$URL", "pid": 1, "ts": 1, "args": {"$URL": 3}}
		], "source": "$URL"}
	END
	expect_no_secret foreign.json
	expect_match <(streams) '^rtsp://door:554/~[0-9a-f]{6}$'
	expect_json export.chrome '[.traceEvents[].args.size // empty] == [7]'
}

# It was recorded by 0.2.0, which stored the secret in the command, the names and the trigger.
test_an_older_dump_shows_no_secret() {
	holds_secret "$HERE/secrets.stg"
	expect_no_secret "$HERE/secrets.stg"
	expect_json report.json '.recording.command == "./named"'
	expect_match report.json "dropped a frame on stream $(streams) "
}

tap_main "$@"
