# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What a benchmark script sources first. It then runs under `set -e`, in an empty directory, with
# the command on PATH, and prints its rows with `compare`, `measure` or `skip`.
#
#   ROOT  the source tree    BUILD  the build directory    BIN  the programs built from NAME.c here
#
# A COMMAND is a line of shell that prints one number. A TARGET is a bound on that number, such as
# '<1' or '>=20'; or on its ratio to the peer's, such as '<=2x'; or '-' for none.
#
# Send a recorder's standard error to a file. With /dev/null it keeps no profile, and would be flattered.

set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
REPEATS=${REPEATS:-5}
export BIN=$BUILD/tools/benchmarks PATH=$BUILD/bin:$PATH LC_ALL=C.UTF-8

readonly ROW_FORMAT='%-40s %18s  %-32s %6s %8s  %s\n'

bench_cleanup() {
	local pid

	for pid in $(jobs -p); do
		kill "$pid" 2>/dev/null || true
	done
	wait
	rm -rf "$SCRATCH"
}

# Reads one repeat to a line: the figure, and the peer's if there is one.
print_row() {
	awk -v name="$1" -v unit="$2" -v target="$3" -v peer="${4:-}" -v format="$ROW_FORMAT" \
		-v ratios_file="${RATIOS:-/dev/null}" '
	function median(list,    i, j, value) {
		for (i = 2; i <= NR; i++)
			for (j = i; j > 1 && list[j - 1] > list[j]; j--) {
				value = list[j]; list[j] = list[j - 1]; list[j - 1] = value
			}
		return (list[int((NR + 1) / 2)] + list[int(NR / 2) + 1]) / 2
	}
	function digits(value) {
		return sprintf(value >= 100 ? "%.0f" : "%.3g", value)
	}
	function figure(list,    middle) {
		middle = median(list)
		return digits(middle) " +-" digits(sprintf("%.2g", (list[NR] - list[1]) / 2) + 0)
	}
	function meets(value,    bound) {
		# Such a ratio is noise or a broken peer.
		if (target ~ /x$/ && value <= 0)
			return 0
		bound = target
		gsub(/[<=>x]/, "", bound)
		bound += 0
		return target ~ /</ && value < bound || target ~ />/ && value > bound ||
			target ~ /=/ && value == bound
	}
	{ ours[NR] = $1 + 0; theirs[NR] = $2 + 0; ratios[NR] = $2 > 0 ? $1 / $2 : 0 }
	END {
		judged = target ~ /x$/ ? median(ratios) : median(ours)
		printf format, name, figure(ours) " " unit, peer ? peer " " figure(theirs) : "-",
			peer ? digits(median(ratios)) "x" : "-", target,
			target == "-" ? "" : meets(judged) ? "met" : "MISSED"
		if (target ~ /x$/)
			printf "%s\t%s\t%s\t%g\t%g\t%g\n", name, peer, target, judged, ratios[1], ratios[NR] >>ratios_file
	}'
}

# sample COMMAND
sample() {
	local value

	value=$(eval "$1")
	if [[ ! $value =~ ^-?[0-9.]+(e[-+]?[0-9]+)?$ ]]; then
		echo "got '$value', not a number, from: $1" >&2
		return 1
	fi
	echo "$value"
}

# compare NAME UNIT TARGET COMMAND PEER_NAME PEER_COMMAND: the two take turns.
compare() {
	local repeat ours theirs='' lines=()

	if [[ -n ${WITHOUT:-} && $1 =~ $WITHOUT ]]; then
		skip "$1" 'it matches WITHOUT'
		return
	fi
	for ((repeat = 0; repeat < REPEATS; repeat++)); do
		ours=$(sample "$4")
		[[ -z ${6:-} ]] || theirs=$(sample "$6")
		lines+=("$ours $theirs")
	done
	printf '%s\n' "${lines[@]}" | print_row "$1" "$2" "$3" "${5:-}"
}

# measure NAME UNIT TARGET COMMAND: for a figure that has no peer.
measure() {
	compare "$@"
}

# cpu_seconds COMMAND...: user and system time, with that of its children.
cpu_seconds() {
	local TIMEFORMAT='%3U %3S'

	{ time "$@" >/dev/null 2>log; } 2>&1 | awk '{ print $1 + $2 }'
}

# rate EVENTS COMMAND...: in millions a second, by the wall clock.
rate() {
	local start=$EPOCHREALTIME

	"${@:2}" >/dev/null
	awk "BEGIN { print $1 / ($EPOCHREALTIME - $start) / 1e6 }"
}

# skip NAME REASON
skip() {
	printf '%-40s skipped: %s\n' "$1" "$2"
}

# /tmp may be memory, and some figures are about the disk.
SCRATCH=$(mktemp -d -p "${TMPDIR:-/var/tmp}")
trap bench_cleanup EXIT
cd "$SCRATCH"
# shellcheck disable=SC2059 # a constant
printf "$ROW_FORMAT" "$(basename "$0" .sh)" measured peer ratio target ''
