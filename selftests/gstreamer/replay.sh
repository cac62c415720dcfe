# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The tests of cases.sh and cameras.sh, on the records of earlier runs through the route ROUTE. They take
# no time, and have no noise. After a change to the records or to a test, REFRESH=1 makes the runs anew.
# shellcheck source=setup.sh
. "$(dirname "$0")/setup.sh"
# shellcheck source=cases.sh
. "$HERE/cases.sh"
# shellcheck source=cameras.sh
. "$HERE/cameras.sh"

RUNS=0

# Leaves in STORED where the calling test's next run is kept.
next_run() {
	STORED=$HERE/records/$ROUTE/$(printf '%s\n' "${FUNCNAME[@]}" | sed -n 's/^test_//p').$((++RUNS))
}

if [[ -n ${REFRESH:-} ]]; then
	trace() {
		next_run
		mkdir -p bin "${STORED%/*}"
		cp "$BIN/capture" bin/stagetrace
		ln -sfn "$BUILD/lib" lib
		CAPTURE=$STORED.gz PATH=$PWD/bin:$PATH "trace_$ROUTE" "$@"
		touch faults
		cat counts.json faults >"$STORED.truth"
	}
else
	LAUNCH=(true)
	serve() {
		URL=
	}
	trace() {
		next_run
		head -n 1 "$STORED.truth" >counts.json
		tail -n +2 "$STORED.truth" >faults
		"$BIN/replay" "$STORED.gz" >run.stg
	}
fi
