#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The commands of the docs that reach into the kernel, taken from the pages themselves.
. "$(dirname "$0")/../tap.sh"
. "$ROOT/selftests/project/project.sh"

# A recording that nothing else would end is cut short.
# shellcheck disable=SC2016 # for the guest
readonly PRELUDE='set -e
sudo() { "$@"; }
stagetrace() {
	case " $* " in
	*" -- "*) ;;
	" record "* | " top "*) set -- "$@" --duration 300ms ;;
	esac
	/bin/stagetrace "$@"
}
fresh() {
	cd "$(mktemp -d)"
	mkdir build && ln -s /modules build && ln -s /modules/* .
	printf "#!/bin/sh\nexec scenario forks 1\n" >app && chmod +x app
}
mkdir -p /lib/modules/$(uname -r) && cp /modules/* /lib/modules/$(uname -r) && depmod'

# follow GUEST REGEX SETUP: run the commands that match. SETUP is run before each block of them.
follow() {
	local block

	documented "$2" >/dev/null
	echo "$PRELUDE" >script
	for block in blocks/*; do
		commands_of "$block" | grep -E -- "$2" | grep -v '\[OPTIONS\]' >commands || continue
		printf 'echo "%s"; fresh\n' "${block#*/}"
		"$3"
		cat commands
	done >>script
	"$ROOT/tools/guests/run" "$1" script results
}

load_modules_unless_the_block_does() {
	echo 'rmmod stagetrace_sim stagetrace 2>/dev/null || true'
	grep -Eq 'insmod|modprobe' commands || echo 'modprobe stagetrace_sim'
}

load_a_camera_and_a_gpu() {
	# shellcheck disable=SC2016 # for the guest
	echo '[ -e /dev/video0 ] || for driver in /drivers/*.ko; do insmod "$driver"; done'
}

test_the_commands_for_the_module_and_for_cycles_run() {
	follow arm64 "$NEEDS_MODULE" load_modules_unless_the_block_does
}

test_the_commands_for_tracepoints_run() {
	follow x86_64 "$NEEDS_TRACEPOINTS" load_a_camera_and_a_gpu
}

tap_main "$@"
