// SPDX-License-Identifier: MIT
#include "record/live.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/util.h"
#include "formats/report/headline.h"
#include "model/clock.h"

/*
 * After an analysis, wait this many times as long as it took, so that the findings use a thousandth
 * of a core. The wait is capped, so that no fault stops being current before the next analysis.
 */
#define FINDINGS_REST 1000
#define LONGEST_FINDINGS_PERIOD (15 * NS_PER_S)
/* The analysis sees time in slices, so a fault may seem to end a little before a trigger. */
#define EXPLAINS_FOR NS_PER_S

/*
 * An endless recording keeps at most this many rows (pairs of a stage and a stream), and this many
 * of them for closed streams.
 */
#define ENDLESS_ROWS 16384
#define ENDLESS_CLOSED_ROWS 1024
/*
 * A recording that ends keeps more closed rows, since most streams are closed by the time of its
 * report.
 */
#define CLOSED_ROWS 16384
/*
 * How many frames that were taken for dropped an endless recording remembers, in case their ends
 * come late. Over months it would reach any limit, and they would take most of its memory.
 */
#define ENDLESS_MISSING 4096

static void live_see(void *context, const struct visit *frame)
{
	struct live *live = context;

	if (live->settings->metered)
		meter_see(&live->meter, frame);
	if (live->settings->rules.count)
		trigger_see(&live->trigger, frame);
	if (live->names->stages[frame->stage].flags & STAGE_LOAD &&
	    frame->stream != live->limit.other)
		loads_see(&live->loads, frame);
}

static int live_take(void *context, const struct event *events, size_t count)
{
	struct live *live = context;

	if (live->settings->metered)
		meter_write(&live->meter, live->profile, events, count);
	if (live->settings->rules.count)
		trigger_write(&live->trigger, live->profile, events, count);
	return profile_write(live->profile, events, count) ?:
		       recent_write(&live->recent, events, count);
}

int64_t live_trigger_delay(const struct live_settings *settings)
{
	for (size_t i = 0; i < settings->rules.count; i++)
		if (rule_is_on_paths(&settings->rules.rules[i]))
			return SETTLING_TIME;
	return 0;
}

bool live_is_needed(const struct live *live)
{
	return live->settings->metered || live->settings->rules.count || live->settings->window;
}

int live_open(struct live *live, const struct live_settings *settings, struct names *names,
	      bool endless)
{
	int other = names_stream(names, NAMES_OTHER_STREAMS);

	*live = (struct live){
		.settings = settings,
		.names = names,
		.limit = { .names = names,
			   .sink = { live_take, live },
			   .other = other,
			   .max_rows = endless ? ENDLESS_ROWS : ROW_LIMIT_MAX,
			   .max_closed_rows = endless ? ENDLESS_CLOSED_ROWS : CLOSED_ROWS },
		.meter = { .names = names, .stream_limit = (uint32_t)settings->metered_streams },
		.trigger = { .names = names, .list = &settings->rules },
		.recent = { .names = names, .length = settings->window },
	};
	if (settings->unread && !live_is_needed(live))
		return other < 0 ? -ENOMEM : 0;
	live->profile = profile_new_live(names, WINDOW_ALL, HISTORY_LIVE);
	if (!live->profile || other < 0)
		return -ENOMEM;
	if (endless)
		profile_limit_missing(live->profile, ENDLESS_MISSING);
	if (endless || settings->metered || settings->rules.count)
		profile_observe(live->profile,
				(struct visit_observer){ .see = live_see, .context = live });
	if (settings->rules.count)
		profile_observe_routes(live->profile, (struct route_observer){ trigger_see_route,
									       &live->trigger });
	return 0;
}

void live_close(struct live *live)
{
	profile_free(live->profile);
	row_limit_release(&live->limit);
	meter_release(&live->meter);
	trigger_release(&live->trigger);
	recent_release(&live->recent);
}

static int live_check_result(struct live *live, int result)
{
	if (!result && (live->meter.failed || live->trigger.failed))
		result = -ENOMEM;
	if (result) {
		profile_free(live->profile);
		live->profile = NULL;
	}
	return result;
}

int live_write(struct live *live, const struct event *events, size_t count)
{
	return live->profile ?
		       live_check_result(live, row_limit_write(&live->limit, events, count)) :
		       0;
}

int live_advance(struct live *live, int64_t now)
{
	if (!live->profile)
		return 0;
	if (live->settings->rules.count)
		trigger_poll(&live->trigger, live->profile, now);
	if (live->settings->metered || live->settings->rules.count)
		profile_pass_time(live->profile, now);
	if (profile_advance(live->profile, now))
		return live_check_result(live, -ENOMEM);
	return live_check_result(live, live->settings->window ?
					       recent_advance(&live->recent, live->profile, now) :
					       0);
}

void live_refresh_findings(struct live *live, bool last)
{
	int64_t now = clock_now(), cost;

	if (!live->profile || (!last && now < live->findings_due))
		return;
	cost = -clock_thread_cpu();
	if (current_findings_update(&live->findings, live->profile))
		live->findings.count = 0;
	cost += clock_thread_cpu();
	live->findings_due = now + MIN(cost * FINDINGS_REST, LONGEST_FINDINGS_PERIOD);
}

void live_explain(const struct live *live, int64_t time, char *reason, size_t size)
{
	size_t used = strlen(reason);
	struct summary summary;

	if (!live->profile || analysis_summarize(live->profile, &summary))
		return;
	for (size_t i = 0; i < summary.finding_count; i++) {
		const struct finding *finding = &summary.findings[i];

		if (!finding_is_fault(finding) ||
		    (finding->to && finding->to < time - EXPLAINS_FOR))
			continue;
		snprintf(reason + used, size - used, ". %s. %s",
			 headline_of(&summary, i, true).text, finding->text);
		break;
	}
	summary_release(&summary);
}

void live_mark_streams(const struct live *live, struct stream_set *used)
{
	row_limit_mark_streams(&live->limit, used);
	meter_mark_streams(&live->meter, used);
	stream_set_add_events(used, live->loads.spans, live->loads.count);
}

void live_settle(struct live *live)
{
	if (live->profile)
		live_check_result(live, profile_settle(live->profile));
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
		if (begins[i].stream != live->limit.other)
			events[kept++] = begins[i];
	return kept;
}
