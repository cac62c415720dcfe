/* SPDX-License-Identifier: MIT */
/* All that is worked out from the events while they are being recorded. */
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
	int64_t window; /* of the recent profile, or zero for none */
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

/* Gives 0 or -ENOMEM. live_close() must follow in any case. */
int live_open(struct live *live, const struct live_settings *settings, struct names *names,
	      bool endless);
void live_close(struct live *live);

/* Each fails like profile_write(), and gives up the profile. After that they do nothing. */
int live_write(struct live *live, const struct event *events, size_t count);
int live_advance(struct live *live, int64_t now);

/*
 * Bring @live->findings up to date, if that is due or it is the @last time. The longer an analysis
 * takes, the more seldom it is due.
 */
void live_refresh_findings(struct live *live, bool last);

/* Append to @reason the first fault that lasted until @time, if there is one. */
void live_explain(const struct live *live, int64_t time, char *reason, size_t size);

/* Add the streams that it has rows, labels or loads of. */
void live_mark_streams(const struct live *live, struct stream_set *used);

/* The recording is over, so the last frames count in their paths too. */
void live_settle(struct live *live);

/* How long after a breach the trigger may take to find it. */
int64_t live_trigger_delay(const struct live_settings *settings);

/* Whether more depends on the profile than the closing report. */
bool live_is_needed(const struct live *live);

/*
 * What a slice repeats: the loads, expected streams and open frames. @room is more than LOADS_MAX.
 */
size_t live_carried(const struct live *live, struct event *events, size_t room);

#endif
