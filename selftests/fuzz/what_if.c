// SPDX-License-Identifier: MIT
/*
 * A change as --what-if takes it, on one line. Then a row of stages, a few bytes each, and each
 * frame's times, threads and fate in them. Random events seldom make a pipeline that can be
 * replayed.
 */
#include "analysis/what_if/what_if.h"

#include <math.h>

#include "analysis/analysis.h"
#include "fuzz/target.h"

#define STAGES 6
#define MAX_EVENTS 2048

struct row_stage {
	uint32_t id;
	uint8_t threads, time, habit, from;
	int64_t free; /* when it is done with the frame before */
};

static struct event events[MAX_EVENTS];

static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->token, b->token);
}

static void stage_read(struct row_stage *stage, int index, struct cursor *in, struct names *names)
{
	static const uint32_t flags[] = { 0, STAGE_OWN_TIME | STAGE_TRACKED,
					  STAGE_OWN_TIME | STAGE_ASYNC, STAGE_PIECES };
	char name[] = { 's', (char)('0' + index), 0 };
	uint8_t kind = cursor_byte(in);

	stage->id = names_stage(names, "p", name, kind & 4 ? NAMES_QUEUE_PROCESS : "PROCESS",
				flags[kind & 3], DOMAIN_MEMORY);
	stage->threads = cursor_byte(in);
	stage->time = cursor_byte(in);
	stage->habit = cursor_byte(in);
	stage->from = index ? index - 1 - kind / 64 % index : 0;
}

/* Gives how many events there are then. */
static size_t frame_add(struct row_stage *stages, int64_t key, uint8_t choice, size_t count)
{
	int64_t ends[STAGES] = { 0 };

	for (int i = 0; i < STAGES && count + 3 <= MAX_EVENTS; i++) {
		struct row_stage *stage = &stages[i];
		struct event event = { .key = key / 2,
				       .stage = stage->id,
				       .stream = key % 2,
				       .thread = stage->threads % 8 +
						 key % (1 + stage->threads / 64) };
		bool is_odd = choice % 8 == i;

		event.time = stage->habit & 1 && i ? ends[stage->from] :
						     MAX(ends[stage->from], stage->free);
		event.time += !i * (stage->habit & 0xf0) * NS_PER_MS;
		if (stage->habit & 2)
			event.time += -event.time & 0x3ffffff;
		events[count++] = event;
		event.work = (stage->time + is_odd * (choice / 8)) * 100 * NS_PER_US;
		stage->free = ends[i] = event.time = MAX(event.time + event.work, stage->free) + 1;
		event.kind = is_odd && stage->habit & 4 ? EVENT_DROP : EVENT_END;
		events[count++] = event;
		event.kind = EVENT_FACT;
		event.fact = choice % 16;
		event.value = choice;
		if (stage->habit & 8 && is_odd)
			events[count++] = event;
		if (is_odd && stage->habit & 4)
			break;
	}
	return count;
}

static void answer(struct profile *profile, const struct what_if_request *request)
{
	struct what_if_input input = { profile, request->count ? request : NULL };
	struct error error = { "" };
	struct summary summary;

	profile_set_cores(profile, request->count * 2000);
	require(!profile_settle(profile) && !analysis_summarize(profile, &summary));
	if (succeeded(what_if_answer(&input, &summary, &error), &error) && summary.what_if) {
		const struct output_figures *figures = &summary.what_if->predicted;

		require(*summary.what_if->refusal ? isnan(figures->fps) :
						    isfinite(figures->fps) && figures->fps > 0);
		require(!(figures->latency < 0) && !(figures->dropped_share < 0) &&
			!(figures->dropped_share > 1));
	}
	summary_release(&summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct what_if_request request;
	struct cursor in = { data, data + size, false };
	struct row_stage stages[STAGES] = { 0 };
	struct error error = { "" };
	struct names names = { 0 };
	char *line = take_line(&in);
	struct profile *profile;
	size_t count = 0;

	request.count = 0;
	if (succeeded(what_if_request_add(&request, line, &error), &error))
		require(request.count == 1 && *request.changes->stage &&
			request.changes->value >= 0);
	free(line);
	require(!names_stream(&names, "a") && names_stream(&names, "b") == 1);
	for (int i = 0; i < STAGES; i++)
		stage_read(&stages[i], i, &in, &names);
	for (int64_t key = 0; cursor_left(&in); key++)
		count = frame_add(stages, key, cursor_byte(&in), count);
	qsort(events, count, sizeof(*events), by_time);
	profile = profile_new_live(&names, WINDOW_ALL, HISTORY_RECENT);
	require(profile && !profile_write(profile, events, count));
	answer(profile, &request);
	profile_free(profile);
	names_release(&names);
	return 0;
}
