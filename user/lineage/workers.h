/* SPDX-License-Identifier: MIT */
/*
 * Which stage a thread without frames of its own is working for. The evidence, the strongest first:
 *
 * - The thread that last woke it, and the stage that this was in then.
 * - Where no wakers are known, the thread that it takes turns with: see source/stacks/turns.h.
 * - The library that started it, if only one stage has called that library, or of several only one
 *   has a frame inside. Pools that spin, and programs without hooks, show no wakers.
 * - The thread that started it, for as long as that stays on the same frame.
 */
#ifndef LINEAGE_WORKERS_H
#define LINEAGE_WORKERS_H

#include "lineage/lineage.h"

#define JOB_NO_STAGE UINT32_MAX

struct worker_job {
	uint32_t owner; /* the thread that it works for, or zero */
	uint32_t stage; /* or JOB_NO_STAGE, which that thread's next span may yet tell */
	int64_t started; /* if it is known only by who started it, when that was; or INT64_MAX */
};

/* All zeroes is an empty one. */
struct workers {
	struct table threads;
	struct table libraries;
	struct table seen; /* by stack, the stage and the process that it was last noted for */
};

/* All that give an int give 0 or -ENOMEM. */

/* @thread has frames, and so is no worker. */
int workers_note_frames(struct workers *workers, uint32_t thread, int64_t time);

/* Take an EVENT_USAGE. */
void workers_note_usage(struct workers *workers, const struct event *usage);

/* How long @thread has lately taken to run for @length, with its waits for a CPU. */
int64_t workers_stretch(const struct workers *workers, uint32_t thread, int64_t length);

/* Take a notice, as sample_placer.h describes them. */
int workers_note_notice(struct workers *workers, const struct event *notice);

/* A stage's own thread gave @sample in @stage. */
int workers_note_sample(struct workers *workers, const struct names *names,
			const struct event *sample, uint32_t stage);

/* False if the thread of @sample, which has no stage, is not known to work for one. */
bool workers_find_job(const struct workers *workers, const struct lineage *lineage,
		      const struct event *sample, struct worker_job *job);

void workers_release(struct workers *workers);

#endif
