# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# Years of cameras that reconnect and pipelines that are rebuilt, in a few minutes. The metrics are
# always on. Triggers need the flight recorder, which takes the place of slices, so it runs twice.
. "$(dirname "$0")/lib.sh"

readonly RECONNECTS=${RECONNECTS:-1000000} REBUILDS=${REBUILDS:-100000}
readonly FRAMES=$((2 * (RECONNECTS + REBUILDS)))

# soak NAME OPTION...
soak() {
	local peak growth

	rm -rf dumps
	stagetrace record -o dumps --storage-limit 16M --metrics-file metrics "${@:2}" \
		-- "$BIN/churn" "$RECONNECTS" "$REBUILDS" >out 2>log
	read -r peak growth <out
	print_row "$1: peak memory" MiB '<32' <<<"$peak"
	print_row 'its growth in the second half' MiB '<=1' <<<"$growth"
	awk -v frames=$FRAMES '/^stagetrace_frames_completed_total.*"OVERALL"/ { frames -= $NF }
		END { print frames < 0 ? -frames : frames }' metrics |
		print_row 'frames miscounted in the metrics' frames '<=0'
	grep -c '^stagetrace' metrics | print_row 'metrics at the end' series -
}

echo "$RECONNECTS reconnects and $REBUILDS rebuilds"
soak slices
stagetrace report dumps --format json | jq .lost_events | print_row 'lost of the slices kept' events '<=0'
soak triggers --flight-recorder 2s --trigger '*:latency>1s' --trigger '*:stall>1s' --trigger '*:dropped'
