/* SPDX-License-Identifier: MIT */
/* A profile to feed by hand. Times are in milliseconds. */
#ifndef SELFTESTS_PROFILE_HARNESS_H
#define SELFTESTS_PROFILE_HARNESS_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/util.h"
#include "kselftest_harness.h"
#include "profile/profile.h"

struct harness {
	struct names names;
	struct profile *profile;
	struct summary summary;
	/* What the next events carry. */
	uint32_t stage, stream, thread;
	uint16_t opening;
};

#define EXPECT_NEAR(expected, seen) EXPECT_TRUE(fabs((double)(expected) - (seen)) < 1e-6)

static inline int64_t ns(double ms)
{
	return llround(ms * NS_PER_MS);
}

static inline uint32_t use_process(struct harness *harness, const char *module, const char *process,
				   uint32_t flags)
{
	return harness->stage =
		       names_stage(&harness->names, "shop", module, process, flags, DOMAIN_MEMORY);
}

static inline uint32_t use_stage(struct harness *harness, const char *module, uint32_t flags)
{
	return use_process(harness, module, "PROCESS", flags);
}

static inline void use_stream(struct harness *harness, const char *name)
{
	harness->stream = names_stream(&harness->names, name);
}

static inline void harness_open(struct harness *harness, struct window window)
{
	*harness = (struct harness){ 0 };
	harness->profile = profile_new(&harness->names, window);
	use_stream(harness, "door");
}

static inline void harness_close(struct harness *harness)
{
	summary_release(&harness->summary);
	profile_free(harness->profile);
	names_release(&harness->names);
}

static inline void put_event(struct harness *harness, struct event event)
{
	if (profile_write(harness->profile, &event, 1))
		abort();
}

static inline void put(struct harness *harness, enum event_kind kind, int64_t key, double time,
		       double arg)
{
	put_event(harness, (struct event){ .time = ns(time),
					   .key = key,
					   .arg = ns(arg),
					   .stage = harness->stage,
					   .stream = harness->stream,
					   .thread = harness->thread,
					   .opening = harness->opening,
					   .kind = kind,
					   .flags = 0 });
}

static inline void begin(struct harness *harness, int64_t key, double time)
{
	put(harness, EVENT_BEGIN, key, time, 0);
}

static inline void end(struct harness *harness, int64_t key, double time)
{
	put(harness, EVENT_END, key, time, 0);
}

static inline void frame(struct harness *harness, int64_t key, double from, double to)
{
	begin(harness, key, from);
	end(harness, key, to);
}

static inline void gap(struct harness *harness, enum event_domain domain, int64_t lost, double from,
		       double to)
{
	put_event(harness, (struct event){ .time = ns(from),
					   .key = ns(to),
					   .arg = lost,
					   .stream = domain,
					   .kind = EVENT_GAP });
}

static inline const struct pipeline_summary *pipeline(struct harness *harness)
{
	summary_release(&harness->summary);
	if (profile_settle(harness->profile) ||
	    analysis_summarize(harness->profile, &harness->summary))
		abort();
	return harness->summary.pipelines;
}

/* The current stage's row, or that of one of its streams. */
static inline struct figures row(struct harness *harness, const char *stream)
{
	const struct pipeline_summary *shop = pipeline(harness);

	for (size_t i = 0; i < shop->module_count; i++) {
		for (size_t j = 0; j < shop->modules[i].process_count; j++) {
			const struct process_summary *process = &shop->modules[i].processes[j];

			if (process->stage != harness->stage)
				continue;
			if (!stream)
				return process->figures;
			for (size_t k = 0; k < process->stream_count; k++)
				if (!strcmp(process->streams[k].name, stream))
					return process->streams[k].figures;
		}
	}
	return (struct figures){ 0 };
}

#endif
