// SPDX-License-Identifier: MIT
#include "source/bpf/gst_hung_threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "model/clock.h"

#define MAX_THREADS 65536
#define SILENCE (500 * NS_PER_MS)
/* How long one read may spend on examining threads. Those that are left wait for the next read. */
#define TIME_FOR_A_READ (20 * NS_PER_MS)

struct look {
	struct gst_hung_threads *hung;
	const struct gst_scan *scan;
	int64_t until;
	bool unfinished;
};

bool gst_hung_threads_note_record(struct gst_hung_threads *hung, uint32_t thread)
{
	if (hung->look_at != INT64_MAX && hung->looked.count < MAX_THREADS)
		table_put(&hung->looked, thread, hung);
	return hung->stuck.count && table_remove(&hung->stuck, thread);
}

/*
 * In the thread's /proc file @name, find the first line that starts with @start. Give the number
 * that is @back words before the last word, or zero.
 */
static uint64_t number_read(pid_t thread, const char *name, const char *start, int back)
{
	char path[64], line[256], *word = NULL;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	file = fopen(path, "re");
	while (file && !word && fgets(line, sizeof(line), file))
		if (!strncmp(line, start, strlen(start)))
			word = line + strlen(line);
	if (file)
		fclose(file);
	while (word && word > line && back >= 0)
		back -= *--word == ' ' || *word == '\t';
	return word && back < 0 ? strtoull(word, NULL, 0) : 0;
}

static void look_at_thread(void *context, pid_t id)
{
	struct look *look = context;
	struct gst_hung_threads *hung = look->hung;
	struct gst_silent_thread thread = { .id = id };

	if (table_get(&hung->looked, id))
		return;
	look->unfinished = clock_now() > look->until;
	if (look->unfinished || table_put(&hung->looked, id, hung))
		return;
	/* A thread that is running shows no registers. */
	thread.stack = number_read(id, "syscall", "", 1);
	thread.own_id = (pid_t)number_read(id, "status", "NSpid:", 0) ?: id;
	if (hung->needs_own_ids && thread.own_id != id)
		return;
	if (thread.stack && gst_scan_thread(look->scan, &thread))
		table_put(&hung->stuck, id, hung);
}

void gst_hung_threads_look(struct gst_hung_threads *hung, const struct gst_scan *scan, bool last)
{
	int64_t now = clock_now();
	struct look look = { hung, scan, last ? INT64_MAX : now + TIME_FOR_A_READ, false };
	char threads[32];

	hung->look_at = hung->look_at ?: now + SILENCE;
	if (now < hung->look_at)
		return;
	snprintf(threads, sizeof(threads), "/proc/%u/task", scan->target->process);
	proc_list(threads, look_at_thread, &look);
	if (look.unfinished)
		return;
	hung->look_at = INT64_MAX;
	table_release(&hung->looked);
}

bool gst_hung_threads_are_known(const struct gst_hung_threads *hung)
{
	return hung->look_at == INT64_MAX;
}

void gst_hung_threads_release(struct gst_hung_threads *hung)
{
	table_release(&hung->looked);
	table_release(&hung->stuck);
}
