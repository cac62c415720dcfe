/* SPDX-License-Identifier: MIT */
/*
 * Made-up threads, whose events go the recorder's way into a profile. Each thread repeats a round
 * of steps, one for each frame. Times are in milliseconds.
 */
#ifndef SELFTESTS_ANALYSIS_SCENE_H
#define SELFTESTS_ANALYSIS_SCENE_H

#include "analysis/division.h"
#include "analysis/finding.h"
#include "base/array.h"
#include "interpret/wait_summer.h"
#include "../profile/rig.h"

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

struct scene {
	struct rig rig;
	struct event *events;
	size_t count, capacity;
	uint32_t flags; /* of the stages that are added from now on */
	uint8_t wait_flags; /* of the stays that are added from now on */
	bool throttled, unwatched;
};

static inline void scene_open(struct scene *scene)
{
	*scene = (struct scene){ 0 };
	rig_open(&scene->rig, WINDOW_ALL);
}

static inline void scene_close(struct scene *scene)
{
	free(scene->events);
	rig_close(&scene->rig);
}

static inline void scene_add(struct scene *scene, double time, struct event event)
{
	if (array_reserve(scene->events, scene->capacity, scene->count + 1))
		abort();
	/* At one time a wait ends first, then its frame, and then the next frame begins. */
	event.time = ns(START + time) + (event.kind == EVENT_END) + 2 * (event.kind == EVENT_BEGIN);
	scene->events[scene->count++] = event;
}

/* Those whose names start with a q are queues. */
static inline uint32_t scene_stage(struct scene *scene, const char *name)
{
	return use_process(&scene->rig, name, *name == 'q' ? NAMES_QUEUE_PROCESS : "PROCESS",
			   scene->flags);
}

/* Frames go through these, from the first to the last. */
static inline void scene_link(struct scene *scene, const char *const *names)
{
	for (; names[1]; names++) {
		uint32_t from = scene_stage(scene, names[0]);

		names_edge(&scene->rig.names, from, scene_stage(scene, names[1]));
	}
}

#define LINK(scene, ...) scene_link(scene, (const char *const[]){ __VA_ARGS__, NULL })

static inline void scene_frame(struct scene *scene, uint32_t thread, const char *stage,
			       enum event_kind kind, double time, int64_t key, int64_t arg)
{
	scene_add(scene, time,
		  (struct event){ .key = key,
				  .arg = arg,
				  .stage = scene_stage(scene, stage),
				  .stream = scene->rig.stream,
				  .thread = thread,
				  .kind = kind });
}

static inline void scene_fact(struct scene *scene, const char *stage, double time, enum fact fact,
			      int64_t value)
{
	uint32_t id = stage ? scene_stage(scene, stage) :
			      use_process(&scene->rig, NULL, NAMES_OVERALL_PROCESS, 0);

	scene_add(scene, time,
		  (struct event){ .fact = fact,
				  .value = value,
				  .stage = id,
				  .kind = EVENT_FACT,
				  .flags = EVENT_NO_STREAM });
}

static inline void scene_gauge(struct scene *scene, const char *sampler, const char *name,
			       double from, double to, int64_t value)
{
	int stage = names_stage(&scene->rig.names, sampler, name, "%", STAGE_GAUGE, DOMAIN_ALL);

	for (int sample = (int)from; sample < to; sample += SAMPLE_MS)
		scene_add(scene, sample,
			  (struct event){ .value = value, .stage = stage, .kind = EVENT_GAUGE });
}

/* As an interpreter does, it places only the waits in stages that report their own time. */
static inline void scene_wait(struct scene *scene, uint32_t thread, const struct step *step,
			      double time, double ms, uint8_t flags)
{
	bool placed = step->stage && scene->flags & STAGE_OWN_TIME;

	scene_add(scene, time,
		  (struct event){ .length = ns(ms),
				  .stage = placed ? scene_stage(scene, step->stage) : 0,
				  .waker = step->waker,
				  .thread = thread,
				  .reason = step->what,
				  .kind = EVENT_WAIT,
				  .flags = flags | (placed ? EVENT_PLACED : 0) });
}

static inline void scene_usage(struct scene *scene, uint32_t thread, double time, double cpu,
			       double cpu_wait)
{
	scene_add(scene, time,
		  (struct event){ .cpu = ns(cpu),
				  .cpu_wait = ns(cpu_wait),
				  .thread = thread,
				  .period_ms = SAMPLE_MS,
				  .throttled_ms = scene->throttled ? SAMPLE_MS : 0,
				  .kind = EVENT_USAGE,
				  .flags = scene->unwatched ? 0 : EVENT_WATCHED });
}

static inline bool steps_share_stage(const struct step *a, const struct step *b)
{
	return a->stage && b->stage && !strcmp(a->stage, b->stage);
}

/* @steps ends with one of no length, which the analyzer does not see in a compound literal. */
/* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult) */
static inline void scene_loop(struct scene *scene, uint32_t thread, double from, double to,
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
				scene_frame(scene, thread, step->stage, EVENT_BEGIN, time, key, 0);
				work = 0;
			}
			time += step->ms;
			work += step->what == WAIT_CLOCK || *(step->stage ?: "") == 'q' ? 0 :
											  step->ms;
			if (step->what < COMPUTE && !scene->unwatched)
				scene_wait(scene, thread, step, time, step->ms, 0);
			if (step->stage && !steps_share_stage(step, step + 1))
				scene_frame(scene, thread, step->stage, EVENT_END, time, key,
					    scene->flags & STAGE_OWN_TIME ? ns(work) : 0);
		}
	}
	for (int sample = (int)from + SAMPLE_MS; sample <= to; sample += SAMPLE_MS)
		scene_usage(scene, thread, sample, shares[0] / round * SAMPLE_MS,
			    shares[1] / round * SAMPLE_MS);
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

#define LOOP(scene, thread, from, to, ...) \
	scene_loop(scene, thread, from, to, (const struct step[]){ __VA_ARGS__, { 0 } })

/* The thread stays in @step, with a new frame if @enters. In line for a CPU, it gets @step.ms a
 * sample. */
static inline void scene_stay(struct scene *scene, uint32_t thread, double from, double to,
			      bool enters, struct step step)
{
	if (enters)
		scene_frame(scene, thread, step.stage, EVENT_BEGIN, from, -1, 0);
	for (int sample = (int)from + SAMPLE_MS; sample <= to; sample += SAMPLE_MS) {
		if (step.what == COMPUTE)
			scene_usage(scene, thread, sample, SAMPLE_MS, 0);
		else if (step.what == QUEUE_FOR_CPU)
			scene_usage(scene, thread, sample, step.ms, SAMPLE_MS - step.ms);
		else
			scene_wait(scene, thread, &step, sample, SAMPLE_MS,
				   EVENT_UNFINISHED | scene->wait_flags);
	}
}

static inline int by_event_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

/* Gives how many findings there are of the kinds that waits give. */
static inline size_t scene_play(struct scene *scene)
{
	struct wait_summer *summer = wait_summer_new(
		&scene->rig.names, (struct event_sink){ profile_write, scene->rig.profile });
	struct summary *summary = &scene->rig.summary;
	size_t kept = 0;

	qsort(scene->events, scene->count, sizeof(*scene->events), by_event_time);
	if (!summer || wait_summer_write(summer, scene->events, scene->count) ||
	    wait_summer_finish(summer))
		abort();
	wait_summer_free(summer);
	pipeline(&scene->rig);
	for (size_t i = 0; i < summary->finding_count; i++)
		if (summary->findings[i].kind <= FINDING_BOTTLENECK ||
		    !strcmp(summary->findings[i].cause ?: "", "holds_up"))
			summary->findings[kept++] = summary->findings[i];
	return kept;
}

/* The first finding's module, cause and chain, as in "detect blocked: track detect". */
static inline const char *scene_verdict(const struct scene *scene)
{
	const struct finding *finding = scene->rig.summary.findings;
	static char text[256];
	int length = snprintf(text, sizeof(text), "%s %s:", finding->place.module, finding->cause);

	for (size_t i = 0; i < finding->chain_length; i++)
		length += snprintf(text + length, sizeof(text) - length, " %s",
				   finding->chain[i].module);
	return text;
}

#define EXPECT_VERDICT(scene, expected)                       \
	do {                                                  \
		ASSERT_EQ(1, scene_play(scene));              \
		EXPECT_STREQ(expected, scene_verdict(scene)); \
	} while (0)

/* To within a sample. */
#define EXPECT_TIMES(scene, from_ms, to_ms)                                               \
	EXPECT_TRUE(llabs((scene)->rig.summary.findings->from - ns(START + (from_ms))) <= \
			    ns(SAMPLE_MS + 100) &&                                        \
		    llabs((scene)->rig.summary.findings->to - ns(START + (to_ms))) <=     \
			    ns(SAMPLE_MS + 100))

FIXTURE(scene)
{
	struct scene it;
};

FIXTURE_SETUP(scene)
{
	scene_open(&self->it);
}

FIXTURE_TEARDOWN(scene)
{
	scene_close(&self->it);
}

#define SCENE (&self->it)

#endif
