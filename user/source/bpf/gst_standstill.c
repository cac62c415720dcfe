// SPDX-License-Identifier: MIT
#include "source/bpf/gst_standstill.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "model/clock.h"

#define SILENCE (500 * NS_PER_MS)
/* The other threads wait for the next read. */
#define TIME_FOR_A_READ (20 * NS_PER_MS)

struct look {
	struct gst_standstill *standstill;
	const struct gst_survey *survey;
	int64_t until;
	bool unfinished;
};

bool gst_standstill_hear(struct gst_standstill *standstill, uint32_t thread)
{
	if (standstill->look_at != INT64_MAX)
		table_put(&standstill->looked, thread, standstill);
	return standstill->stuck.count && table_remove(&standstill->stuck, thread);
}

/* The number that is @back from the end of the first line that starts with @start, or zero. */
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
	struct gst_standstill *standstill = look->standstill;
	struct gst_silent_thread thread = { .id = id };

	if (table_get(&standstill->looked, id))
		return;
	look->unfinished = clock_now() > look->until;
	if (look->unfinished || table_put(&standstill->looked, id, standstill))
		return;
	/* A thread that is running shows no registers. */
	thread.stack = number_read(id, "syscall", "", 1);
	thread.own_id = (pid_t)number_read(id, "status", "NSpid:", 0) ?: id;
	if (thread.stack && gst_survey_thread(look->survey, &thread))
		table_put(&standstill->stuck, id, standstill);
}

void gst_standstill_look(struct gst_standstill *standstill, const struct gst_survey *survey,
			 bool last)
{
	int64_t now = clock_now();
	struct look look = { standstill, survey, last ? INT64_MAX : now + TIME_FOR_A_READ, false };
	char threads[32];

	standstill->look_at = standstill->look_at ?: now + SILENCE;
	if (now < standstill->look_at)
		return;
	snprintf(threads, sizeof(threads), "/proc/%u/task", survey->target->process);
	proc_list(threads, look_at_thread, &look);
	if (look.unfinished)
		return;
	standstill->look_at = INT64_MAX;
	table_release(&standstill->looked);
}

void gst_standstill_release(struct gst_standstill *standstill)
{
	table_release(&standstill->looked);
	table_release(&standstill->stuck);
}
