# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Dumps with known contents, and ways to harm them.

make_dump() {
	"$BUILD/selftests/store/make_dump"
}

# dump_of LINE...
dump_of() {
	printf '%s\n' "$@" | make_dump
}

# shop_script SECONDS: two cameras at 10 fps, with a block for each second. Every frame takes 5 ms
# in decode, 10 in detect and 20 in encode, so 35 in all.
shop_script() {
	awk -v seconds="$1" 'BEGIN {
		print "stage shop decode PROCESS\nstage shop detect PROCESS"
		print "stage shop encode PROCESS\nstage shop - OVERALL"
		split("0 5 15 35", at)
		for (i = 0; i < seconds * 20; i++) {
			start = i * 50 + 1
			frame = (i % 2 ? "till " : "door ") int(i / 2)
			print start "ms begin 3", frame
			for (stage = 0; stage < 3; stage++) {
				print start + at[stage + 1] "ms begin", stage, frame
				print start + at[stage + 2] "ms end", stage, frame
			}
			print start + 35 "ms end 3", frame
			if (i % 20 == 19)
				print (i + 1) / 20, "tick"
		}
	}'
}

shop_dump() {
	shop_script "$1" | make_dump
}

# Frames 1 and 2 are one job, which ends before them. Frame 3 ends before its job begins.
# The gauge is 20 for 10 ms, and then 80 for 30 ms.
offload_script() {
	printf '%s\n' 'stage shop detect PROCESS' 'stage npu0 core PROCESS' 'stage npu0 load %25 128' \
		'1ms begin 0 door 1' '1ms begin 0 yard 2' \
		'2ms link-from 0 door 1' '2ms link-from 0 yard 2' '2ms link-to 1 npu0/queue0 70' \
		'3ms begin 1 npu0/queue0 70' '8ms end 1 npu0/queue0 70' '9ms end 0 door 1' '9ms end 0 yard 2' \
		'10ms gauge 2 20' '11ms begin 0 door 3' '12ms link-from 0 door 3' '12ms link-to 1 door 71' \
		'13ms end 0 door 3' '14ms begin 1 door 71' '19ms end 1 door 71' \
		'20ms gauge 2 80' '50ms gauge 2 -10' '60ms stop'
}

# block_offset FILE N: where block N begins. Block 0 is the start, and then each second has a block
# of events and a clock block.
block_offset() {
	local offset=16 i

	for ((i = 0; i < $2; i++)); do
		offset=$((offset + 64 + $(od -An -tu4 -j $((offset + 12)) -N4 "$1")))
	done
	echo $offset
}

# scribble FILE OFFSET
scribble() {
	printf scribble | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
