/* SPDX-License-Identifier: MIT */
/*
 * Made-up threads, whose events go the recorder's way into a profile. Each thread repeats a round
 * of steps, one for each frame. Times are in milliseconds.
 */
#ifndef SELFTESTS_ANALYSIS_SCENARIO_H
#define SELFTESTS_ANALYSIS_SCENARIO_H

#include "analysis/division.h"
#include "analysis/finding.h"
#include "base/array.h"
#include "interpret/wait_summer.h"
#include "../profile/harness.h"

#define START 1000
#define SAMPLE_MS 500

/* What a step does, beside the reasons for waiting. */
enum {
	COMPUTE = WAIT_REASON_COUNT,
	QUEUE_FOR_CPU,
};

/* Steps in a row with one @stage are one visit to it. With no stage, the step is outside any. */
struct step {
	const char *stage;
	double ms;
	int what;
	uint32_t waker;
};

struct scenario {
	struct harness harness;
	struct event *events;
	size_t count, capacity;
	uint32_t flags; /* of the stages that are added from now on */
	uint8_t wait_flags; /* of the stays that are added from now on */
	bool throttled, unwatched;
};

static inline void scenario_open(struct scenario *scenario)
{
	*scenario = (struct scenario){ 0 };
	harness_open(&scenario->harness, WINDOW_ALL);
}

static inline void scenario_close(struct scenario *scenario)
{
	free(scenario->events);
	harness_close(&scenario->harness);
}

static inline void scenario_add(struct scenario *scenario, double time, struct event event)
{
	if (array_reserve(scenario->events, scenario->capacity, scenario->count + 1))
		abort();
	/* At one time a wait ends first, then its frame, and then the next frame begins. */
	event.time = ns(START + time) + (event.kind == EVENT_END) + 2 * (event.kind == EVENT_BEGIN);
	scenario->events[scenario->count++] = event;
}

/* Those whose names start with a q are queues. */
static inline uint32_t scenario_stage(struct scenario *scenario, const char *name)
{
	return use_process(&scenario->harness, name, *name == 'q' ? NAMES_QUEUE_PROCESS : "PROCESS",
			   scenario->flags);
}

/* Frames go through these, from the first to the last. */
static inline void scenario_link(struct scenario *scenario, const char *const *names)
{
	for (; names[1]; names++) {
		uint32_t from = scenario_stage(scenario, names[0]);

		names_edge(&scenario->harness.names, from, scenario_stage(scenario, names[1]));
	}
}

#define LINK(scenario, ...) scenario_link(scenario, (const char *const[]){ __VA_ARGS__, NULL })

static inline void scenario_frame(struct scenario *scenario, uint32_t thread, const char *stage,
				  enum event_kind kind, double time, int64_t key, int64_t arg)
{
	scenario_add(scenario, time,
		     (struct event){ .key = key,
				     .arg = arg,
				     .stage = scenario_stage(scenario, stage),
				     .stream = scenario->harness.stream,
				     .thread = thread,
				     .kind = kind });
}

static inline void scenario_fact(struct scenario *scenario, const char *stage, double time,
				 enum fact fact, int64_t value)
{
	uint32_t id = stage ? scenario_stage(scenario, stage) :
			      use_process(&scenario->harness, NULL, NAMES_OVERALL_PROCESS, 0);

	scenario_add(scenario, time,
		     (struct event){ .fact = fact,
				     .value = value,
				     .stage = id,
				     .kind = EVENT_FACT,
				     .flags = EVENT_NO_STREAM });
}

static inline void scenario_gauge(struct scenario *scenario, const char *sampler, const char *name,
				  double from, double to, int64_t value)
{
	int stage =
		names_stage(&scenario->harness.names, sampler, name, "%", STAGE_GAUGE, DOMAIN_ALL);

	for (int sample = (int)from; sample < to; sample += SAMPLE_MS)
		scenario_add(scenario, sample,
			     (struct event){ .value = value, .stage = stage, .kind = EVENT_GAUGE });
}

/* As an interpreter does, it places only the waits in stages that report their own time. */
static inline void scenario_wait(struct scenario *scenario, uint32_t thread,
				 const struct step *step, double time, double ms, uint8_t flags)
{
	bool placed = step->stage && scenario->flags & STAGE_OWN_TIME;

	scenario_add(scenario, time,
		     (struct event){ .length = ns(ms),
				     .stage = placed ? scenario_stage(scenario, step->stage) : 0,
				     .waker = step->waker,
				     .thread = thread,
				     .reason = step->what,
				     .kind = EVENT_WAIT,
				     .flags = flags | (placed ? EVENT_PLACED : 0) });
}

static inline void scenario_usage(struct scenario *scenario, uint32_t thread, double time,
				  double cpu, double cpu_wait)
{
	scenario_add(scenario, time,
		     (struct event){ .cpu = ns(cpu),
				     .cpu_wait = ns(cpu_wait),
				     .thread = thread,
				     .period_ms = SAMPLE_MS,
				     .throttled_ms = scenario->throttled ? SAMPLE_MS : 0,
				     .kind = EVENT_USAGE,
				     .flags = scenario->unwatched ? 0 : EVENT_WATCHED });
}

static inline bool steps_share_stage(const struct step *a, const struct step *b)
{
	return a->stage && b->stage && !strcmp(a->stage, b->stage);
}

/* @steps ends with one of no length, which the analyzer does not see in a compound literal. */
/* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult) */
static inline void scenario_loop(struct scenario *scenario, uint32_t thread, double from, double to,
				 const struct step *steps)
{
	double round = 0, shares[2] = { 0 }, time = from, work = 0;

	for (const struct step *step = steps; step->ms > 0; step++) {
		round += step->ms;
		if (step->what >= COMPUTE)
			shares[step->what - COMPUTE] += step->ms;
	}
	for (int64_t key = llround(from / round); time + round <= to; key++) {
		for (const struct step *step = steps; step->ms > 0; step++) {
			if (step->stage && (step == steps || !steps_share_stage(step - 1, step))) {
				scenario_frame(scenario, thread, step->stage, EVENT_BEGIN, time,
					       key, 0);
				work = 0;
			}
			time += step->ms;
			work += step->what == WAIT_CLOCK || *(step->stage ?: "") == 'q' ? 0 :
											  step->ms;
			if (step->what < COMPUTE && !scenario->unwatched)
				scenario_wait(scenario, thread, step, time, step->ms, 0);
			if (step->stage && !steps_share_stage(step, step + 1))
				scenario_frame(scenario, thread, step->stage, EVENT_END, time, key,
					       scenario->flags & STAGE_OWN_TIME ? ns(work) : 0);
		}
	}
	for (int sample = (int)from + SAMPLE_MS; sample <= to; sample += SAMPLE_MS)
		scenario_usage(scenario, thread, sample, shares[0] / round * SAMPLE_MS,
			       shares[1] / round * SAMPLE_MS);
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

#define LOOP(scenario, thread, from, to, ...) \
	scenario_loop(scenario, thread, from, to, (const struct step[]){ __VA_ARGS__, { 0 } })

/* The thread stays in @step, with a new frame if @enters. In line for a CPU, it gets @step.ms a
 * sample. */
static inline void scenario_stay(struct scenario *scenario, uint32_t thread, double from, double to,
				 bool enters, struct step step)
{
	if (enters)
		scenario_frame(scenario, thread, step.stage, EVENT_BEGIN, from, -1, 0);
	for (int sample = (int)from + SAMPLE_MS; sample <= to; sample += SAMPLE_MS) {
		if (step.what == COMPUTE)
			scenario_usage(scenario, thread, sample, SAMPLE_MS, 0);
		else if (step.what == QUEUE_FOR_CPU)
			scenario_usage(scenario, thread, sample, step.ms, SAMPLE_MS - step.ms);
		else
			scenario_wait(scenario, thread, &step, sample, SAMPLE_MS,
				      EVENT_UNFINISHED | scenario->wait_flags);
	}
}

static inline int by_event_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

/* Gives how many findings there are of the kinds that waits give. */
static inline size_t scenario_play(struct scenario *scenario)
{
	struct wait_summer *summer =
		wait_summer_new(&scenario->harness.names,
				(struct event_sink){ profile_write, scenario->harness.profile });
	struct summary *summary = &scenario->harness.summary;
	size_t kept = 0;

	qsort(scenario->events, scenario->count, sizeof(*scenario->events), by_event_time);
	if (!summer || wait_summer_write(summer, scenario->events, scenario->count) ||
	    wait_summer_finish(summer))
		abort();
	wait_summer_free(summer);
	pipeline(&scenario->harness);
	for (size_t i = 0; i < summary->finding_count; i++)
		if (summary->findings[i].kind <= FINDING_BOTTLENECK ||
		    !strcmp(summary->findings[i].cause ?: "", "holds_up"))
			summary->findings[kept++] = summary->findings[i];
	return kept;
}

/* The first finding's module, cause and chain, as in "detect blocked: track detect". */
static inline const char *scenario_verdict(const struct scenario *scenario)
{
	const struct finding *finding = scenario->harness.summary.findings;
	static char text[256];
	int length = snprintf(text, sizeof(text), "%s %s:", finding->place.module, finding->cause);

	for (size_t i = 0; i < finding->chain_length; i++)
		length += snprintf(text + length, sizeof(text) - length, " %s",
				   finding->chain[i].module);
	return text;
}

#define EXPECT_VERDICT(scenario, expected)                          \
	do {                                                        \
		ASSERT_EQ(1, scenario_play(scenario));              \
		EXPECT_STREQ(expected, scenario_verdict(scenario)); \
	} while (0)

/* To within a sample. */
#define EXPECT_TIMES(scenario, from_ms, to_ms)                                                   \
	EXPECT_TRUE(llabs((scenario)->harness.summary.findings->from - ns(START + (from_ms))) <= \
			    ns(SAMPLE_MS + 100) &&                                               \
		    llabs((scenario)->harness.summary.findings->to - ns(START + (to_ms))) <=     \
			    ns(SAMPLE_MS + 100))

FIXTURE(scenario)
{
	struct scenario it;
};

FIXTURE_SETUP(scenario)
{
	scenario_open(&self->it);
}

FIXTURE_TEARDOWN(scenario)
{
	scenario_close(&self->it);
}

#define SCENARIO (&self->it)

#endif
