# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the tests of the uprobes share. Each probes only processes that it has started.
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

needs_uprobes() {
	((EUID == 0)) || skip "uprobes need root"
	[[ -d /sys/bus/event_source/devices/uprobe ]] || skip "this kernel has no uprobes"
}

# trace STATUS ARGUMENT...: record, and leave the report in report.json.
trace() {
	needs_uprobes
	expect_status "$1" stagetrace record --force -o trace.stg "${@:2}"
	stagetrace report --format json trace.stg >report.json
}

# as_nobody ARGUMENT...: a copy of the command, which that user can reach.
as_nobody() {
	if ((EUID)); then
		stagetrace "$@"
		return
	fi
	chmod 777 . ..
	cp -f "$BUILD/bin/stagetrace" .
	setpriv --reuid=65534 --regid=65534 --clear-groups ./stagetrace "$@"
}

# has_probes PID: whether a probe has fired in it.
has_probes() {
	grep -q '\[uprobes' "/proc/$1/maps"
}
