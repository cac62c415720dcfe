// SPDX-License-Identifier: MIT
/*
 * event_cost REPEATS: for the benchmark. Appends nanoseconds per event to a file for each kind.
 * Both tracers have room for every event, and keep their default clocks.
 */
#include <sys/mount.h>

#include "reader.h"

#define EVENTS 100000
#define TRACING "/sys/kernel/tracing/"
#define PEER_SWITCH TRACING "events/stagetrace_exerciser/peer_event/enable"

static void measure(const char *name, const char *command, int count)
{
	FILE *file = fopen(name, "a");
	int64_t began = now();

	MUST(file && !exercise("%s %d", command, count));
	fprintf(file, "%.2f\n", (double)(now() - began) / count);
	fclose(file);
}

static void measure_ours(void)
{
	struct reader reader = reader_start(4 * LARGE_RINGS);

	MUST(!exercise("task %d", EVENTS));
	measure("event", "task", EVENTS);
	reader_stop(&reader);
	MUST(reader_delivered(&reader) == 2 * EVENTS);
	reader_close(&reader);
}

static void measure_ftrace(void)
{
	close(open(TRACING "trace", O_WRONLY | O_TRUNC));
	MUST(!write_text(PEER_SWITCH, "1") && !exercise("peer %d", EVENTS));
	measure("ftrace", "peer", EVENTS);
	MUST(!write_text(PEER_SWITCH, "0"));
	MUST(!system("grep -qx 'entries: 200000' " TRACING "per_cpu/cpu0/stats"));
}

int main(int argc, char **argv)
{
	MUST(argc == 2 && !move_to_cpu(0));
	driver_load("stagetrace_exerciser", "");
	MUST(!mount("none", TRACING, "tracefs", 0, NULL));
	MUST(!write_text(TRACING "buffer_size_kb", "8192"));
	for (long repeat = strtol(argv[1], NULL, 10); repeat > 0; repeat--) {
		measure_ours();
		measure_ftrace();
		measure("idle", "task", 100 * EVENTS);
		measure("idle_ftrace", "peer", 100 * EVENTS);
		measure("empty", "empty", 100 * EVENTS);
	}
	return 0;
}
