/* SPDX-License-Identifier: MIT */
/*
 * Without privileges, a thread cannot be sampled while it is in the kernel. /proc still says how
 * long it was there. That time is put where the thread was seen to run without giving a sample, so
 * that it counts for the right stage, if for no function.
 */
#ifndef SOURCE_STACKS_KERNEL_TIME_H
#define SOURCE_STACKS_KERNEL_TIME_H

#include "base/proc.h"

#define KERNEL_TIME_MOMENTS 64

/* Of one thread. All zeroes is a new one. */
struct kernel_time {
	/* Since the last call of kernel_time_settle(), as far as there is room. */
	struct kernel_look {
		int64_t time;
		int64_t ran; /* since the look before */
		bool is_silent; /* it had run for longer than from one sample to the next */
	} looks[KERNEL_TIME_MOMENTS];
	unsigned int look_count;
	int64_t ran_since_sample, user_since_sample;
	unsigned int quiet; /* the settlings since the last that had a silent look */
	bool was_read;
	int64_t user, system; /* its times then, in ns */
	int64_t unsampled; /* the CPU time that no sample stands for yet */
	int64_t recent_user,
		recent_sampled; /* of the last seconds: its user time, and its samples' */
	int64_t owed; /* the ns that have yet to find a place */
};

/* At @time it did not wait, and it has run for @ran since the look before. */
void kernel_time_note_look(struct kernel_time *kernel, int64_t time, int64_t ran, int64_t period);
void kernel_time_note_sample(struct kernel_time *kernel, int64_t weight);

/* Whether it has long been in user mode without a sample, as a thread that has no timer is. */
bool kernel_time_lacks_samples(const struct kernel_time *kernel, int64_t period);

/*
 * A timer counts the ticks that find a thread in user mode, and a thread that shares its CPU may
 * get fewer or more of those than its time. This gives what @weight of such time is worth.
 */
int64_t kernel_time_correct(const struct kernel_time *kernel, int64_t weight);

/*
 * Take its latest @stat. Gives the number of moments, which are left at the start
 * of @kernel->looks, each with the time in the kernel that it stands for as @ran.
 */
unsigned int kernel_time_settle(struct kernel_time *kernel, const struct proc_stat *stat);

#endif
