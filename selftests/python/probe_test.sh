#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --probe NAME=py:MODULE:FUNCTION
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=python.sh
. "$HERE/python.sh"

make_program() {
	cp "$HERE/probed.py" app.py
	mkdir -p helpers
	echo 'from .inside import reexported' >helpers/__init__.py
	echo 'def reexported(): pass' >helpers/inside.py
}

expect_every_kind() {
	local name probes=(--probe 'plain=py:app:plain,stream=arg0,frame=arg1' --probe reexported=py:helpers:reexported
		--probe builtin=py:time:ctime --probe 'inner=py:__main__:Tracker.update.<locals>.inner')

	for name in fails Tracker.update Tracker.static items generator coroutine async_generator in_child; do
		probes+=(--probe "$name=py:app:$name")
	done
	"$PYTHON" app.py >untraced
	record "${probes[@]}" "$@" -- app.py
	diff untraced out
	expect_no_match err 'timed nothing'
	expect_json report.json '[.pipeline_profiles[].pipeline_name] == ["app"]'
	expect_json report.json '[modules | select(.module_name != "gc") | {(.module_name): .process_profiles[0].completed}] | add ==
		{plain: 2, fails: 1, "Tracker.update": 1, inner: 1, "Tracker.static": 1, reexported: 1, builtin: 1,
		items: 4, generator: 3, coroutine: 2, async_generator: 3, in_child: 1}'
	expect_streams plain door=1 yard=1
	expect_json report.json 'all(stage("plain", "inner", "coroutine", "async_generator"); .minimum_latency >= 4)'
	# The script sleeps for 100 ms between two items.
	expect_json report.json 'stage("items") | .minimum_latency | between(4.9; 100)'
}

test_every_kind_of_function_is_timed_in_every_version_and_behaves_as_before() {
	make_program
	each_python expect_every_kind
}

test_probes_need_no_preloaded_library() {
	make_program
	expect_every_kind --no-preload
}

test_a_probed_function_belongs_to_the_frame_that_its_thread_is_on() {
	cat >app.py <<-'END'
		import stagetrace
		def post(): pass
		for pts in range(5):
		    with stagetrace.Stage("shop", "detect").frame(stagetrace.Stream("door"), pts):
		        post()
	END
	record --probe post=py:app:post -- -m app
	expect_streams post door=5
	expect_json report.json '[.pipeline_profiles[].pipeline_name] == ["shop"]'
}

test_a_name_that_never_appears_is_reported_at_the_end_with_the_nearest_ones() {
	make_program
	record --probe a=py:app:genrator --probe b=py:app:update --probe c=py:helper:reexported \
		--probe d=py:helpers:reexport --probe e=py:app:compiled --probe f=py:app:fails,frame=arg3 \
		--probe good=py:app:plain -- app.py
	expect_match err "probe 'a' timed nothing: app has no function genrator; the nearest: generator"
	expect_match err "probe 'b' .* the nearest: Tracker.update"
	expect_match err "probe 'c' .* no module helper was imported; the nearest: helpers"
	expect_match err "probe 'd' .* the nearest: reexported"
	expect_match err "probe 'e' .* its decorator compiles it"
	expect_match err "probe 'f' .* no arg3"
	expect_no_match err "'good'"
	expect_status 1 stagetrace check run.stg
	expect_match out '^ok +--probe good '
	expect_match out '^FAIL +--probe a '

	expect_status 0 stagetrace record -o none.stg --probe a=py:app:plain -- "$PYTHON" -I -c pass
	expect_match err "probe 'a' timed nothing: .* without -E, -I or -S"
}

test_a_bad_spec_is_refused_before_the_command_starts() {
	local spec message

	while read -r spec message; do
		expect_status 2 stagetrace record --probe "$spec" -- touch ran
		expect_one_line "$message"
	done <<-'END'
		a=py:app expected py:MODULE:FUNCTION
		a=py:app.py:run give its module
		a=py:app:start..done one function
		a=py:app:run,frame=arg0@8 a whole argument
		a=py:app:run,reused not for a Python probe
	END
	expect_status 2 stagetrace record --probe a=py:app:run -p $$
	expect_one_line "give '-- COMMAND'"
	[[ ! -e ran ]]
}

tap_main "$@"
