#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The tests of cameras.sh, on the records of earlier runs. They take no time, and have no noise.
# After a change to the records or to a test, REFRESH=1 makes the runs anew.
# shellcheck source=setup.sh
. "$(dirname "$0")/setup.sh"
# shellcheck source=cameras.sh
. "$HERE/cameras.sh"

# Each test makes one run, which is kept under its name.
stored() {
	echo "$HERE/records/$(printf '%s\n' "${FUNCNAME[@]}" | sed -n 's/^test_//p')"
}

if [[ -n ${REFRESH:-} ]]; then
	trace() {
		mkdir -p bin "$(stored)"
		cp "$BIN/capture" bin/
		ln -s "$BUILD/lib" lib
		CAPTURE=$(stored)/records.gz bin/capture record -o run.stg -- "$BIN/play" "$@" >counts.json
		cp counts.json "$(stored)"
		[[ ! -e faults ]] || cp faults "$(stored)"
	}
else
	serve() {
		URL=
		cp "$(stored)/faults" .
	}
	trace() {
		cp "$(stored)/counts.json" .
		"$BIN/replay" "$(stored)/records.gz" >run.stg
	}
fi

tap_main "$@"
