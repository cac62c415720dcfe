# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Trials of `report` and `export`, on traces that are made once, in STOCK.
# shellcheck disable=SC2154 # draw and pick set their first argument

# stock_record NAME FRAMES OPTION...
stock_record() {
	stagetrace record -o "$1" "${@:3}" -- "$EMITTER" 1 2 "$2" 1000 2>log
	mv ledger "$1.ledger"
	stagetrace report --format json "$1" >"$1.report"
}

stock_make() {
	[[ ! -d $STOCK ]] || return 0
	mkdir "$STOCK" && pushd "$STOCK" >/dev/null || return
	stock_record dump 12500
	stock_record slices 5000 --storage-limit 1M
	stock_record flight 5000 --flight-recorder 1m --storage-limit 1M --trigger 'timed:latency>1ms'
	stock_record small 200
	stagetrace export small -o json
	gzip -k json
	popd >/dev/null || return
}

# damage FILE: anywhere, but often where the headers and notes are.
damage() {
	local size kind place at length byte

	size=$(stat -c %s "$1")
	((size > 2)) || return 0
	pick kind flip flip zero cut excise repeat
	pick place anywhere anywhere start end
	draw at 1 $((size - 1))
	[[ $place != start ]] || at=$((1 + at % 700 % (size - 1)))
	[[ $place != end ]] || at=$((size - 1 - at % 300 % (size - 1)))
	pick length 8 512 4096 200000
	draw length 1 "$length"
	CASE+=", $kind $length at $at of $1"
	case $kind in
	flip)
		byte=$(($(od -An -tu1 -j "$at" -N 1 "$1") ^ 1 << length % 8))
		printf %b "\\0$(printf %o $byte)" | dd of="$1" bs=1 seek="$at" conv=notrunc status=none
		;;
	zero) dd if=/dev/zero of="$1" bs="$length" count=1 seek="$at" oflag=seek_bytes conv=notrunc status=none ;;
	cut) truncate -s "$at" "$1" ;;
	excise) { head -c "$at" "$1" && tail -c +$((at + length + 1)) "$1"; } >new && mv new "$1" ;;
	repeat) { head -c $((at + length)) "$1" && tail -c +$((at + 1)) "$1"; } >new && mv new "$1" ;;
	esac
}

# An export says the same as the report, when it is read back.
judge_export() {
	local figure
	local -A before=()

	for figure in events lost_events work.completed work.dropped; do
		before[$figure]=${GOT[$figure]:-0}
	done
	stagetrace export trace -o trace.json 2>log || wrong "export: $(<log)"
	stagetrace report --format json trace.json >again.json 2>log || wrong "its export: $(<log)"
	read_report again.json
	for figure in "${!before[@]}"; do
		[[ ${GOT[$figure]:-0} == "${before[$figure]}" ]] ||
			wrong "$figure is ${before[$figure]}, but ${GOT[$figure]:-0} in the export"
	done
}

# No frame may seem faster or slower than any in the undamaged trace was.
judge_latency() {
	local least=${GOT[work.minimum_latency]:-null} most=${GOT[work.maximum_latency]:-null}

	read_report "$1"
	[[ $least == null ]] || printf '%s\n' "${GOT[work.minimum_latency]}" "$least" "$most" \
		"${GOT[work.maximum_latency]}" | sort -gC -s ||
		wrong "latencies of $least to $most ms, not ${GOT[work.minimum_latency]} to ${GOT[work.maximum_latency]}"
}

# judge_damaged NAME
judge_damaged() {
	local status=0 exported

	read_ledger "$STOCK/$1.ledger"
	timeout 30 stagetrace report --format json trace >report.json 2>warnings || status=$?
	if ((status)); then
		judge_refusal $status warnings 'cut or damaged|not a dump'
		return
	fi
	read_report report.json
	judge_report warnings
	draw exported 0 7
	((exported)) || judge_export
	judge_latency "$STOCK/$1.report"
}

trial_damage_dump() {
	local name count files file

	pick name dump slices flight
	cp -r "$STOCK/$name" trace
	mapfile -t files < <(find trace -type f | sort)
	CASE+=" $name"
	pick count 1 1 2 5
	while ((count--)); do
		pick file "${files[@]}"
		damage "$file"
	done
	judge_damaged "$name"
}

# Not the oldest or the newest, which would just make the trace shorter.
trial_delete_slice() {
	local slices count slice

	cp -r "$STOCK/slices" trace
	slices=(trace/*)
	draw count 1 2
	while ((count--)); do
		pick slice "${slices[@]:1:${#slices[@]}-2}"
		CASE+=" $slice"
		rm -f "$slice"
	done
	judge_damaged slices
	[[ $OUTCOME == counted ]] || wrong "the loss was $OUTCOME"
}

# Leaves the arguments in JOB, and in EXPECTED what they give without a fault.
reading_draw() {
	local traces task

	pick traces small small slices flight json json.gz 'small slices'
	pick task 'report --streams' 'report --format json' 'report --format csv' 'report --format html' \
		'report --slowest 5' 'report --last 20ms' 'report --module work' export export \
		'export --format cnstream' 'export --from 10ms --to 30ms'
	CASE+=" $task $traces"
	read -ra JOB <<<"$task $STOCK/${traces/ / $STOCK/}"
	EXPECTED=$STOCK/${task// /_}_${traces//[ .]/_}
	[[ ! -e $EXPECTED ]] || return 0
	LD_PRELOAD=$INJECT_SO INJECT=census stagetrace "${JOB[@]}" -o "$EXPECTED" 2>log || wrong "$(<log)"
	mv census "$EXPECTED.census"
}

# read_and_judge CAUSES PREFIX...: the result in the directory "disk" is whole, or there is none.
read_and_judge() {
	local status=0

	mkdir -p disk
	timeout 30 "${@:2}" stagetrace "${JOB[@]}" -o disk/result 2>log || status=$?
	if ((status)); then
		judge_refusal $status log "$1"
		[[ -z $(ls -A disk) ]] || wrong "it left $(ls -A disk)"
	elif grep -q 'out of memory' disk/result; then
		OUTCOME=marked
	else
		cmp -s disk/result "$EXPECTED" || wrong "another result, with status 0: $(<log)"
		OUTCOME=exact
	fi
}

trial_reader_allocation() {
	local number count

	reading_draw
	draw number 1 "$(<"$EXPECTED.census")"
	pick count 1 1 3 1000000
	inject allocation "$number" "$count"
	read_and_judge 'memory|Resource temporarily' "${INJECTOR[@]}"
}

trial_reader_memory() {
	local kib

	reading_draw
	draw kib 16000 48000
	CASE+=", $kib KiB"
	read_and_judge 'memory|Resource temporarily' prlimit "--as=$((kib << 10))"
}

trial_reader_descriptors() {
	local limit

	reading_draw
	draw limit 4 9
	CASE+=", $limit descriptors"
	read_and_judge 'Too many open files' prlimit "--nofile=$limit"
}

trial_reader_disk() {
	local pages

	reading_draw
	draw pages 1 $(($(stat -c %s "$EXPECTED") / 4096 + 2))
	CASE+=", $pages pages"
	mkdir disk
	mount -t tmpfs -o "nr_blocks=$pages" disk disk
	read_and_judge 'No space left'
	umount disk
}

# What SIGKILL leaves is a hidden temporary file, and never part of a result.
trial_kill_reader() {
	local at

	reading_draw
	draw at 0 20000
	inject kill "$at"
	OUTCOME=refused
	("${INJECTOR[@]}" stagetrace "${JOB[@]}" -o result || true) 2>log
	[[ -e result ]] || return 0
	cmp -s result "$EXPECTED" || wrong "part of a result"
	OUTCOME=exact
}
