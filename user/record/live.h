/* SPDX-License-Identifier: MIT */
/*
 * Everything that is computed from the events during a recording: the live profile, metrics,
 * triggers and findings.
 */
#ifndef RECORD_LIVE_H
#define RECORD_LIVE_H

#include "profile/meter.h"
#include "profile/recent.h"
#include "profile/row_limit.h"
#include "analysis/live_findings.h"
#include "analysis/trigger.h"
#include "record/loads.h"

struct live_settings {
	struct rule_list rules;
	bool metered;
	int64_t metered_streams;
	bool unread; /* no closing report or slice will ask for the profile */
	int64_t window; /* the length of the recent profile, or zero for none */
};

struct live {
	const struct live_settings *settings;
	struct names *names;
	struct row_limit limit;
	struct profile *profile; /* NULL if nobody wants it, or it could not keep up */
	struct meter meter;
	struct trigger trigger;
	struct recent recent;
	struct loads loads;
	struct current_findings findings;
	int64_t findings_due;
};

/* Gives 0 or -ENOMEM. live_close() must follow even after a failure. */
int live_open(struct live *live, const struct live_settings *settings, struct names *names,
	      bool endless);
void live_close(struct live *live);

/* These fail like profile_write(). A failure frees the profile, and later calls do nothing. */
int live_write(struct live *live, const struct event *events, size_t count);
int live_advance(struct live *live, int64_t now);

/*
 * Bring @live->findings up to date, if that is due or it is the @last time. The longer an analysis
 * takes, the more seldom it is due.
 */
void live_refresh_findings(struct live *live, bool last);

/* Append to @reason the first fault that lasted until @time, if there is one. */
void live_explain(const struct live *live, int64_t time, char *reason, size_t size);

/* Add to @used the streams that have rows, metric labels or load-phase frames here. */
void live_mark_streams(const struct live *live, struct stream_set *used);

/* Call this at the end of the recording, so that the last frames are counted in their paths too. */
void live_settle(struct live *live);

/* How long after a rule is broken the trigger may take to notice. */
int64_t live_trigger_delay(const struct live_settings *settings);

/* Whether metrics, triggers or top depend on the profile, and not only the closing report. */
bool live_is_needed(const struct live *live);

/*
 * Fill @events with what each new slice repeats at its start: the load-phase frames, the expected
 * streams and the open frames. @room must be more than LOADS_MAX.
 */
size_t live_carried(const struct live *live, struct event *events, size_t room);

#endif
