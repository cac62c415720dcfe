#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The stagetrace package, and what a Python program notices of the hooks.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=python.sh
. "$HERE/python.sh"

SCENARIOS=(processes plain errors kinds threads tasks)
PACKAGE=$BUILD/lib/stagetrace-python

expect_marks() {
	record -- "$HERE/marks.py" "${SCENARIOS[@]}"
	expect_json report.json '.lost_events == 0 and overall.process_name == "OVERALL"'
	expect_json report.json 'stage("detect"; "PROCESS") |
		.completed == 9 and .dropped == 1 and .minimum_latency >= 5'
	expect_json report.json '[stages | .ongoing + .unmatched] | add == 0'
	expect_json report.json 'any(.paths[]; .to.module_name == "classify" and .stream_name == "door")'
	expect_streams post calls=1 door=10
	expect_streams fails yard=1
	expect_streams around yard=2

	expect_streams method door=1
	expect_streams static door=1
	expect_streams generator door=3
	expect_streams 'async generator' door=3
	expect_json report.json 'all(stage("generator", "async generator", "coroutine"); .minimum_latency >= 4)'

	expect_streams 'on thread' door=5 yard=10
	expect_streams 'after hand-over' calls=1 door=1
	expect_streams coroutine door=5 yard=5
	expect_streams 'in task' calls=1 door=5 yard=10

	expect_streams os.fork door=4
	expect_streams fork yard=4
	expect_streams spawn yard=4
}

test_marks_go_to_the_frame_of_their_thread_task_or_process_in_every_version() {
	each_python expect_marks
}

test_with_no_recorder_the_marks_do_nothing_and_mistakes_are_still_errors() {
	PYTHONPATH=$PACKAGE expect_status 0 "$PYTHON" "$HERE/marks.py" "${SCENARIOS[@]}"
	expect_equal "$(cat out err)" ''
}

test_a_running_program_is_joined_and_its_load_is_still_known() {
	cat >app.py <<-'END'
		import stagetrace, time
		door = stagetrace.Stream("door")
		with stagetrace.Stage("shop", "model", load=True).frame(door, 0):
		    pass
		print(stagetrace.enabled(), flush=True)
		while not stagetrace.enabled():
		    time.sleep(0.01)
		for pts in range(7):
		    with stagetrace.Stage("shop", "detect").frame(door, pts):
		        pass
	END
	PYTHONPATH=$PACKAGE "$PYTHON" app.py >said &
	wait_until grep -q False said
	stagetrace record -o run.stg -p $!
	stagetrace report --format json run.stg >report.json
	expect_streams detect door=7
	expect_json report.json '[.. | objects | select(.module_name? == "model")] | length > 0'
}

test_report_gives_what_the_command_does_and_its_errors() {
	record -- "$HERE/marks.py" plain
	cp run.stg ./-dash.stg
	PYTHONPATH=$PACKAGE "$PYTHON" - <<-'END'
		import json, pathlib, stagetrace
		assert stagetrace.report(pathlib.Path("run.stg")) == json.load(open("report.json"))
		chosen = stagetrace.report("-dash.stg", module=["post", "classify"], from_="0s", all=True)
		assert len(chosen["pipeline_profiles"][0]["module_profiles"]) == 2
		try:
		    stagetrace.report("missing.stg")
		except stagetrace.Error as error:
		    assert "missing.stg" in str(error)
		else:
		    assert False
	END
}

expect_same_start() {
	expect_status 3 "$PYTHON" app.py
	cat out err >untraced
	expect_status 3 stagetrace run -- "$PYTHON" app.py
	cat out err | diff untraced -
}

test_the_users_own_sitecustomize_runs_and_the_path_is_as_it_was() {
	mkdir own
	cat >app.py <<-'END'
		import sys
		print(sys.path, sys.modules.get("sitecustomize"))
		sys.exit(3)
	END
	each_python expect_same_start
	echo 'print("their own")' >own/sitecustomize.py
	PYTHONPATH=$PWD/own expect_same_start
	expect_match untraced '^their own'
	echo 'import no_such_module' >own/sitecustomize.py
	PYTHONPATH=$PWD/own expect_same_start
	expect_match untraced no_such_module
}

test_a_python_program_with_no_stages_gets_no_memory() {
	expect_status 0 stagetrace record -o run.stg -- "$PYTHON" -c \
		'import queue, asyncio; queue.Queue().put(1); print(open("/proc/self/maps").read())'
	expect_match out _native.abi3.so
	expect_no_match out memfd
}

test_the_declared_abi_is_that_of_pythons_own_headers() {
	{
		printf '#include <%s>\n' Python.h structmember.h
		echo '#undef PyCFunction_NewEx'
		sed -nE 's/^#define ((METH|T|Py_tp|Py_TPFLAGS|PYTHON)_\w+|READONLY) (.*)/_Static_assert(\1 == \3, "\1");/p' \
			"$ROOT/user/hooks/python/abi.h"
		sed -n '/visibility push/,/visibility pop/p' "$ROOT/user/hooks/python/abi.h"
		sed -n '/^struct type_start/,/^}/p' "$ROOT/user/hooks/python/abi.h"
		printf '_Static_assert(offsetof(struct type_start, %s) == offsetof(PyTypeObject, tp_%s), "");\n' \
			vectorcall_offset{,} flags{,}
	} >constants.c
	expect_match constants.c 'Py_tp_call == 50'
	# shellcheck disable=SC2046 # a list of flags
	cc -fsyntax-only -Wall -Werror $(/usr/bin/python3-config --includes) constants.c
}

tap_main "$@"
