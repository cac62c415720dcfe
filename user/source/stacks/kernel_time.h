/* SPDX-License-Identifier: MIT */
/*
 * Without privileges, a thread cannot be sampled while it is in the kernel, but /proc still says
 * how long it was there. That time is put at the looks which found the thread running without
 * giving samples. It then counts for the right stage, although for no function.
 */
#ifndef SOURCE_STACKS_KERNEL_TIME_H
#define SOURCE_STACKS_KERNEL_TIME_H

#include "base/proc.h"

#define KERNEL_TIME_LOOKS 64

/* Of one thread. All zeroes is a new one. */
struct kernel_time {
	/* Since the last call of kernel_time_share_out(), as far as there is room. */
	struct kernel_look {
		int64_t time;
		int64_t ran; /* since the look before */
		bool is_in_gap; /* it had run for two periods without a sample */
	} looks[KERNEL_TIME_LOOKS];
	unsigned int look_count;
	int64_t ran_since_sample, user_since_sample;
	unsigned int passes_without_gap; /* the passes since the last with such a look */
	bool was_read;
	int64_t user, system; /* its CPU times at the latest pass, in ns */
	int64_t unsampled; /* the CPU time that no sample stands for yet */
	int64_t recent_user,
		/* Over the last seconds: its time in user mode, and the weight of its samples. */
		recent_sampled;
	int64_t unplaced; /* time in the kernel that has yet to be put at a look */
};

/* At @time the thread was not asleep, and it had run for @ran since the look before. */
void kernel_time_note_look(struct kernel_time *kernel, int64_t time, int64_t ran, int64_t period);
void kernel_time_note_sample(struct kernel_time *kernel, int64_t weight);

/* Whether it has long been in user mode without a sample, as a thread that has no timer is. */
bool kernel_time_lacks_samples(const struct kernel_time *kernel, int64_t period);

/*
 * A timer counts the ticks that find a thread in user mode, and a thread that shares its CPU may
 * get more or fewer ticks than its time is worth. This scales a sample's @weight to make up for
 * that.
 */
int64_t kernel_time_correct(const struct kernel_time *kernel, int64_t weight);

/*
 * Once in each pass, share out the thread's new time in the kernel, by its latest @stat. Gives the
 * number of looks that got some. They are left at the start of @kernel->looks, with their shares as
 * @ran.
 */
unsigned int kernel_time_share_out(struct kernel_time *kernel, const struct proc_stat *stat);

#endif
