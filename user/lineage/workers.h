/* SPDX-License-Identifier: MIT */
/*
 * Which stage a thread without frames of its own is working for. The evidence, the strongest first:
 *
 * - The thread that last woke it, and the stage that the waker was in at the time.
 * - Where no wakers are known, the thread that it takes turns with: see source/stacks/turns.h.
 * - The library at the root of its stack, if only one stage has called that library, or if only one
 *   of those that have is working on a frame. This covers thread pools that spin, and programs
 *   without hooks, which show no wakers.
 * - The thread that started it, for as long as that stays on the same frame.
 */
#ifndef LINEAGE_WORKERS_H
#define LINEAGE_WORKERS_H

#include "lineage/lineage.h"

#define JOB_NO_STAGE UINT32_MAX

struct worker_job {
	uint32_t owner; /* the thread that it works for, or zero */
	uint32_t stage; /* or JOB_NO_STAGE, until the owner's next span shows the stage */
	/* When the worker started, if the only evidence is who started it; or INT64_MAX. */
	int64_t started;
};

/* All zeroes is an empty one. */
struct workers {
	struct table threads;
	struct table libraries;
	struct table seen; /* the combinations of process, stage and stack already noted */
};

/* All that give an int give 0 or -ENOMEM. */

/* @thread has frames, and so is no worker. */
int workers_note_frames(struct workers *workers, uint32_t thread, int64_t time);
bool workers_has_frames(const struct workers *workers, uint32_t thread);

/* Take an EVENT_USAGE. */
void workers_note_usage(struct workers *workers, const struct event *usage);

/* How long @thread has lately taken to run for @length, with its waits for a CPU. */
int64_t workers_stretch(const struct workers *workers, uint32_t thread, int64_t length);

/* Take a notice, as sample_placer.h describes them. */
int workers_note_notice(struct workers *workers, const struct event *notice);

/* Note which libraries @stage calls, from a @sample of the stage's own thread. */
int workers_note_sample(struct workers *workers, const struct names *names,
			const struct event *sample, uint32_t stage);

/* Whether it may be a wait for work, as any is but a sleep or one for a device, file or the GIL. */
bool sample_may_be_idle(const struct event *sample);

/* False if the thread of @sample, which has no stage, is not known to work for one. */
bool workers_find_job(const struct workers *workers, const struct lineage *lineage,
		      const struct event *sample, struct worker_job *job);

void workers_release(struct workers *workers);

#endif
