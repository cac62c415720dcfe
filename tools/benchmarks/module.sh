# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What an event costs a driver, beside an ftrace event with the same fields, and how well a device's
# clock is aligned. All of it is measured inside one emulated guest, so only ratios mean anything.
. "$(dirname "$0")/lib.sh"

readonly GUEST=${GUEST:-arm64}

# take NAME: the next of the guest's figures by that name. They were measured in turns.
take() {
	head -n 1 "results/$1"
	sed -i 1d "results/$1"
}

if ! command -v qemu-system-aarch64 >/dev/null; then
	skip "in the $GUEST guest" "'tools/deps test' installs QEMU"
	exit 0
fi
echo "/tests/event_cost $REPEATS && /tests/alignment >alignment" >script
CHECKS='' BUILD=$BUILD "$ROOT/tools/guests/run" "$GUEST" script results >&2

compare "driver event, $GUEST guest" ns '<=0.5x' 'take event' ftrace 'take ftrace'
compare '  while nobody records' ns - 'take idle' ftrace 'take idle_ftrace'
measure '  the same loop with no event' ns - 'take empty'
REPEATS=1 measure 'worst device time, 200 ppm, 3 wraps' us '<=50' 'jq ". / 1000" results/alignment'
