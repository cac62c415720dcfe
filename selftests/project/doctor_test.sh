#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# doctor, on installs and boards that lack things. The guests show it on other kernels.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# diagnose [COMMAND]: leaves checks.json, which has the checks by name.
diagnose() {
	"${1:-stagetrace}" doctor --format json | jq '.checks | INDEX(.name)' >checks.json
}

# launcher SCRIPT: puts another gst-launch-1.0 on the PATH.
launcher() {
	mkdir -p path
	printf '#!/bin/sh\n%s\n' "$1" >path/gst-launch-1.0
	chmod +x path/gst-launch-1.0
	PATH=$PWD/path:$PATH
}

test_a_whole_install_has_its_hooks_and_what_works_gets_no_substitute() {
	diagnose
	expect_json checks.json '.gstreamer.supported and .preload.supported and (.gstreamer.detail | test("tried") | not)'
	expect_json checks.json '.[] | select(.supported) | .instead == null'
}

test_a_command_without_its_hooks_names_the_files_and_offers_only_what_works() {
	install -D "$BUILD/bin/stagetrace" bin/stagetrace
	diagnose bin/stagetrace
	expect_json checks.json '.gstreamer | (.supported | not) and (.detail | test("libgststagetrace.so.*gstreamer1.0-stagetrace"))'
	expect_json checks.json '.preload | (.supported | not) and (.detail | test("libstagetrace-preload.so.0"))'
	expect_json checks.json '(.gstreamer.instead | test("eBPF")) == .uprobes.supported'
	expect_json checks.json '.[].instead // "" | test("record -- COMMAND|V4L2 elements") | not'
	bin/stagetrace doctor >out
	expect_match out '^ {20}Instead: .'
	expect_no_match out '.{101}'
}

# As in Yocto's default build, the pipeline runs and no tracer is started.
test_a_gstreamer_without_tracer_hooks_is_found_out_and_the_option_is_named() {
	launcher 'exit 0'
	diagnose
	expect_json checks.json '.gstreamer | (.supported | not) and (.detail | test("tracer-hooks"))'
}

test_a_gstreamer_that_fails_is_not_taken_for_one_without_hooks() {
	launcher 'exit 1'
	diagnose
	expect_json checks.json '.gstreamer | (.supported | not) and (.detail | test("this fails.*gst-launch-1.0"))'
}

test_sensors_that_are_missing_or_withheld_are_explained() {
	export STAGETRACE_SYSROOT=$PWD
	mkdir -p sys/class/devfreq/fb000000.gpu sys/bus/platform/drivers/panthor/fb000000.gpu
	echo 800000000 >sys/class/devfreq/fb000000.gpu/cur_freq
	echo 0 >sys/bus/platform/drivers/panthor/fb000000.gpu/profiling
	diagnose
	expect_json checks.json '.frequency.supported and (.gpu.detail | test("profiling"))'
	expect_json checks.json '.thermal | (.supported | not) and (.detail | test("CONFIG_THERMAL")) and
		(.instead | test("--sample frequency"))'

	rm -r sys/class sys/bus/platform/drivers/panthor
	mkdir sys/bus/platform/drivers/RKNPU
	diagnose
	expect_json checks.json '.thermal.instead == null and (.gpu | (.supported | not) and (.detail | test("debugfs")))'
}

tap_main "$@"
