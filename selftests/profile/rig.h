/* SPDX-License-Identifier: MIT */
/* A profile to feed by hand. Times are in milliseconds. */
#ifndef SELFTESTS_PROFILE_RIG_H
#define SELFTESTS_PROFILE_RIG_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/util.h"
#include "kselftest_harness.h"
#include "profile/profile.h"

struct rig {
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

static inline uint32_t use_process(struct rig *rig, const char *module, const char *process,
				   uint32_t flags)
{
	return rig->stage = names_stage(&rig->names, "shop", module, process, flags, DOMAIN_MEMORY);
}

static inline uint32_t use_stage(struct rig *rig, const char *module, uint32_t flags)
{
	return use_process(rig, module, "PROCESS", flags);
}

static inline void use_stream(struct rig *rig, const char *name)
{
	rig->stream = names_stream(&rig->names, name);
}

static inline void rig_open(struct rig *rig, struct window window)
{
	*rig = (struct rig){ 0 };
	rig->profile = profile_new(&rig->names, window);
	use_stream(rig, "door");
}

static inline void rig_close(struct rig *rig)
{
	summary_release(&rig->summary);
	profile_free(rig->profile);
	names_release(&rig->names);
}

static inline void put_event(struct rig *rig, struct event event)
{
	if (profile_write(rig->profile, &event, 1))
		abort();
}

static inline void put(struct rig *rig, enum event_kind kind, int64_t key, double time, double arg)
{
	put_event(rig, (struct event){ .time = ns(time),
				       .key = key,
				       .arg = ns(arg),
				       .stage = rig->stage,
				       .stream = rig->stream,
				       .thread = rig->thread,
				       .opening = rig->opening,
				       .kind = kind,
				       .flags = 0 });
}

static inline void begin(struct rig *rig, int64_t key, double time)
{
	put(rig, EVENT_BEGIN, key, time, 0);
}

static inline void end(struct rig *rig, int64_t key, double time)
{
	put(rig, EVENT_END, key, time, 0);
}

static inline void frame(struct rig *rig, int64_t key, double from, double to)
{
	begin(rig, key, from);
	end(rig, key, to);
}

static inline void gap(struct rig *rig, enum event_domain domain, int64_t lost, double from,
		       double to)
{
	put_event(rig, (struct event){ .time = ns(from),
				       .key = ns(to),
				       .arg = lost,
				       .stream = domain,
				       .kind = EVENT_GAP });
}

static inline const struct pipeline_summary *pipeline(struct rig *rig)
{
	summary_release(&rig->summary);
	if (profile_settle(rig->profile) || analysis_summarize(rig->profile, &rig->summary))
		abort();
	return rig->summary.pipelines;
}

/* The current stage's row, or that of one of its streams. */
static inline struct figures row(struct rig *rig, const char *stream)
{
	const struct pipeline_summary *shop = pipeline(rig);

	for (size_t i = 0; i < shop->module_count; i++) {
		for (size_t j = 0; j < shop->modules[i].process_count; j++) {
			const struct process_summary *process = &shop->modules[i].processes[j];

			if (process->stage != rig->stage)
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
