// SPDX-License-Identifier: MIT
#include "record/live.h"

#include <errno.h>
#include <string.h>

#include "base/util.h"

#define BATCH_SIZE 256
/* Over months, any number of them would be reached, and they are most of the memory. */
#define ENDLESS_MISSING 4096

static void live_see(void *context, const struct visit *frame)
{
	struct live *live = context;

	if (live->settings->metered)
		meter_see(&live->meter, frame);
	if (live->settings->rules.count)
		trigger_see(&live->trigger, frame);
	if (live->names->stages[frame->stage].flags & STAGE_LOAD &&
	    (int)frame->stream != live->shared_stream)
		loads_see(&live->loads, frame);
}

bool live_is_needed(const struct live *live)
{
	return live->settings->metered || live->settings->rules.count || live->settings->window;
}

int live_open(struct live *live, const struct live_settings *settings, struct names *names,
	      bool endless)
{
	*live = (struct live){
		.settings = settings,
		.names = names,
		.endless = endless,
		.shared_stream = -1,
		.profile = profile_new_live(names, WINDOW_ALL, HISTORY_LIVE),
		.meter = { .names = names, .stream_limit = (uint32_t)settings->metered_streams },
		.trigger = { .names = names, .list = &settings->rules },
		.recent = { .names = names, .length = settings->window },
	};
	if (!live->profile)
		return -ENOMEM;
	if (endless)
		profile_limit_missing(live->profile, ENDLESS_MISSING);
	if (endless || settings->metered || settings->rules.count)
		profile_observe(live->profile,
				(struct visit_observer){ .see = live_see, .context = live });
	return 0;
}

void live_close(struct live *live)
{
	profile_free(live->profile);
	meter_release(&live->meter);
	trigger_release(&live->trigger);
	recent_release(&live->recent);
}

static int live_judge(struct live *live, int result)
{
	if (!result && (live->meter.failed || live->trigger.failed))
		result = -ENOMEM;
	if (result) {
		profile_free(live->profile);
		live->profile = NULL;
	}
	return result;
}

static int live_take(struct live *live, const struct event *events, size_t count)
{
	if (live->settings->metered)
		meter_write(&live->meter, events, count);
	if (live->settings->rules.count)
		trigger_write(&live->trigger, events, count);
	return profile_write(live->profile, events, count) ?:
		       recent_write(&live->recent, events, count);
}

/* Each stream becomes an opening of the shared one, which keeps its frames apart from the others'.
 */
static int live_take_folded(struct live *live, const struct event *events, size_t count)
{
	struct event batch[BATCH_SIZE];

	if (live->shared_stream < 0)
		live->shared_stream = names_stream(live->names, NAMES_OTHER_STREAMS);
	if (live->shared_stream < 0)
		return live->shared_stream;
	memcpy(batch, events, count * sizeof(*events));
	for (struct event *event = batch; event < batch + count; event++) {
		if (event->stream < LIVE_MAX_STREAMS)
			continue;
		event->opening =
			(uint16_t)(event->stream + event->opening * (NAMES_MAX_STREAMS + 3));
		event->stream = live->shared_stream;
	}
	return live_take(live, batch, count);
}

int live_write(struct live *live, const struct event *events, size_t count)
{
	int result = 0;

	if (!live->profile)
		return 0;
	if (!live->endless || live->names->stream_count <= LIVE_MAX_STREAMS)
		return live_judge(live, live_take(live, events, count));
	for (size_t done = 0; !result && done < count; done += BATCH_SIZE)
		result = live_take_folded(live, events + done, MIN(count - done, BATCH_SIZE));
	return live_judge(live, result);
}

int live_advance(struct live *live, int64_t now)
{
	if (!live->profile)
		return 0;
	if (live->settings->rules.count)
		trigger_patrol(&live->trigger, live->profile, now);
	if (profile_advance(live->profile, now))
		return live_judge(live, -ENOMEM);
	return live_judge(live, live->settings->window ?
					recent_advance(&live->recent, live->profile, now) :
					0);
}

size_t live_carried(const struct live *live, struct event *events, size_t room)
{
	size_t kept = live->loads.count;
	struct event *begins = events + kept;
	size_t count = 0;

	if (live->profile) {
		count = peek_expected(live->profile, begins, (room - kept) / 2);
		count += peek_open_frames(live->profile, begins + count, room - kept - count);
	}
	memcpy(events, live->loads.spans, kept * sizeof(*events));
	for (size_t i = 0; i < count; i++)
		if ((int)begins[i].stream != live->shared_stream)
			events[kept++] = begins[i];
	return kept;
}
