# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Traces with known contents, for the tests of the page.
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# 25 frames a second for 14 s, with their PTS in ns as keys. The frame that enters "detect" at 2.011 s
# stays for 3 s, the camera sends nothing from 8 s to 11 s, and the tracer loses the frames of 12.4 s
# to 13 s. The temperature steps from 40 to 60 degrees at 7 s, and the fan never changes.
hang_script() {
	awk 'BEGIN {
		print "stage shop read PROCESS 8\nstage shop detect PROCESS 8\nstage shop show PROCESS 8\nedge 0 1\nedge 1 2"
		print "stage board soc millidegC 128\nstage board fan rpm 128\n1ms gauge 3 40000\n1ms gauge 4 900"
		for (at = 10; at < 14000; at += at == 2010 ? 3040 : 40) {
			took = at == 2010 ? 3000 : 5
			if (at == 7010)
				print "7000ms gauge 3 60000"
			if (at == 12410)
				print "12400ms gap 13000ms 90"
			if (at > 8000 && at < 11000 || at > 12400 && at < 13000)
				continue
			frame = sprintf("door %.0f", at * 1e6)
			print at "ms begin 0", frame "\n" at + 1 "ms end 0", frame
			print at + 1 "ms begin 1", frame "\n" at + 1 + took "ms end 1", frame
			print at + 1 + took "ms begin 2", frame "\n" at + 3 + took "ms end 2", frame
		}
		print "14 gauge 3 60000\n14 gauge 4 900\n14 stop"
	}'
}

# Ten frames a second for ten minutes, but none between 300 s and 301.2 s.
long_script() {
	awk 'BEGIN {
		print "stage shop detect PROCESS 8"
		for (i = 1; i <= 6000; i++) {
			if (i <= 3000 || i >= 3012)
				print 100 * i "ms span 0 door", i, "2ms"
			if (i % 100 == 0)
				print i / 10, "tick"
		}
	}'
}

# 160 frames a second for 7.3 s, and at 3.05 s one more, which is dropped.
steady_script() {
	awk 'BEGIN {
		print "stage shop detect PROCESS 8"
		for (i = 1; i <= 1168; i++) {
			print i * 6250 "us span 0 door", 2 * i, "2ms"
			if (i == 488)
				print "3050ms begin 0 door 977\n3051ms drop 0 door 977 overflow"
		}
	}'
}

# 33 stages on two streams for 20 s. Stage N takes 40 + N ms, but step7 takes 2 ms, and from 8 s to 12 s
# 30. So it has by far the least time in all.
many_stages_script() {
	awk 'BEGIN {
		for (stage = 0; stage < 33; stage++)
			print "stage shop step" stage, "PROCESS"
		for (i = 1; i <= 100; i++)
			for (stage = 0; stage < 33; stage++)
				print i * 200 "ms span", stage, i % 2 ? "door" : "till", 100 * i + stage,
					(stage != 7 ? 40 + stage : i > 40 && i <= 60 ? 30 : 2) "ms"
	}'
}

# cameras_script SECONDS FPS: sixteen cameras with six stages each, of which the first two are a bin's
# own. cam3 sends nothing in the third second.
cameras_script() {
	awk -v seconds="$1" -v fps="$2" 'BEGIN {
		split("source jitter depay decode detect sink", jobs)
		for (camera = 0; camera < 16; camera++) {
			for (job = 1; job <= 6; job++) {
				id = 6 * camera + job - 1
				print "stage nvr", jobs[job] camera, "PROCESS 8\ndescribe", id, jobs[job], job < 3 ? "cam" camera : ""
				if (job > 1)
					print "edge", id - 1, id
			}
		}
		print "stage nvr - OVERALL 8"
		for (i = 0; i < seconds * fps; i++) {
			for (camera = 0; camera < 16; camera++) {
				if (camera == 3 && int(i / fps) == 2)
					continue
				at = start = int((i + camera / 16) * 1e6 / fps) + 1
				frame = sprintf("cam%d %.0f", camera, 1549406908 + 3000 * i)
				for (job = 1; job <= 6; job++) {
					took = 20 * job + (i * 7919 + camera * 31 + job) % 97
					printf "%.0fus span %d %s %dus 0 %d\n", at += took, 6 * camera + job - 1, frame, took, 1000 + camera
				}
				printf "%.0fus span 96 %s %dus\n", at, frame, at - start
			}
			if (i % fps == fps - 1)
				print (i + 1) / fps, "tick"
		}
	}'
}

# 400 frames, each of which has 6 ms in infer() and 2 ms asleep in read_file(). Four of them also have
# 42 ms in collect_garbage().
stacks_script() {
	awk 'BEGIN {
		print "stage shop detect PROCESS 8\nstage shop show PROCESS 8"
		for (i = 0; i < 400; i++) {
			took = i % 100 == 50 ? 50 : 8
			frame = "0 door " i
			print at + 1 "ms begin", frame
			print at + 2 "ms sample", frame, "6ms main;run<b>;infer"
			print at + 3 "ms sample", frame, "2ms main;read_file waiting"
			if (took > 8)
				print at + 4 "ms sample", frame, "42ms main;run<b>;collect_garbage"
			print at + 1 + took "ms end", frame
			at += took + 2
			print at - 1 "ms begin 1 door", i "\n" at "ms sample 1 door", i, "1ms main;paint\n" at "ms end 1 door", i
		}
	}'
}

# main() takes 100 ms, in which it calls hot() 10 times for 6 ms, and each of those leaf() for 1 ms.
spans_json() {
	awk 'function span(name, at, took) {
		printf "%s{\"ph\":\"X\",\"name\":\"%s\",\"pid\":1,\"tid\":1,\"ts\":%d,\"dur\":%d}\n", n++ ? "," : "[", name, at, took
	}
	BEGIN {
		span("main", 0, 100000)
		for (i = 0; i < 10; i++) {
			span("hot", 10000 * i + 1000, 6000)
			span("leaf", 10000 * i + 2000, 1000)
		}
		print "]"
	}'
}

odd_names_dump() {
	local long

	long=$(printf 'a_very_long_name_%.0s' {1..14})
	DUMP_HOST='<b>' dump_of 'stage <!--<script> </script><img%20src=x> PROCESS' 'stage p %1b[2J%e2%80%ae PROCESS' \
		'stage p idle PROCESS' "stage p $long PROCESS" 'stage p constructor PROCESS' '2ms span 0 __proto__ 0 1ms' \
		'3ms span 1 <i> 0 0' '3ms span 3 <i> 0 1ms' '3ms span 4 a|b"%5c 0 1ms' '4ms gap 5ms 3'
}

# page_of NAME TRACE [OPTION...]: NAME.html, and the text report of the same in NAME.txt.
page_of() {
	stagetrace report "${@:2}" -o "$1.html" 2>"$1.warnings"
	stagetrace report "${@:2}" --slowest 10 >"$1.txt"
}

make_pages() {
	local name

	for name in hang long steady many_stages; do
		"${name}_script" | make_dump >$name.stg
		page_of $name $name.stg
	done
	stacks_script | make_dump >stacks.stg
	page_of stacks stacks.stg --what-if detect=2x
	cameras_script 6 10 | make_dump >cameras.stg
	page_of cameras cameras.stg
	page_of cam11 cameras.stg --stream cam11
	spans_json >spans.json
	page_of spans spans.json
	odd_names_dump >'<u>&amp;.stg'
	page_of odd '<u>&amp;.stg'
	dump_of 'stage shop detect PROCESS' '1 stop' >empty.stg
	page_of empty empty.stg
}
