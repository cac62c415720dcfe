// SPDX-License-Identifier: GPL-2.0
/* A driver that knows nothing of stagetrace, for --probe. Its offsets are the same on 32 bits. */
#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/smp.h>

#include "job.h"

#define CREATE_TRACE_POINTS
#include "job_events.h"

struct job {
	u32 id;
	s16 priority;
	char engine[10];
	const char *owner;
};

/* The compiler must leave these functions and their arguments as they are. */
#define PROBED __attribute__((__noipa__))

static PROBED void job_start(void *context)
{
	struct job *job = context;

	trace_exerciser_start(job->id, job->priority, job->engine, job);
}

static PROBED void job_done(void *context)
{
	struct job *job = context;

	trace_exerciser_done(job->id, job->priority, job->engine, job);
}

PROBED int job_run(unsigned int count, unsigned int ms, unsigned int cpu, bool relayed)
{
	static atomic_t last_id;
	struct job job = { .priority = -3, .engine = "npu0", .owner = "door" };
	int err = 0;

	while (count-- && !err) {
		job.id = atomic_inc_return(&last_id);
		if (relayed)
			err = smp_call_function_single(cpu, job_start, &job, true);
		else
			job_start(&job);
		if (ms)
			usleep_range(ms * USEC_PER_MSEC, ms * USEC_PER_MSEC + 1);
		err = err ?: smp_call_function_single(cpu, job_done, &job, true);
		cond_resched();
	}
	return err;
}
