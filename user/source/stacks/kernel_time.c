// SPDX-License-Identifier: MIT
#include "source/stacks/kernel_time.h"

#include <unistd.h>

#include "base/util.h"

/*
 * Short system calls leave no gap in the samples. So after this many passes without a gap, and with
 * this much time unplaced, it is shared among all the looks.
 */
#define MOST_PASSES_WITHOUT_GAP 8
#define MOST_UNPLACED (30 * NS_PER_MS)
/* The times in /proc are in ticks, and are not read at the moment of the last sample. */
#define SLACK (100 * NS_PER_MS)
#define RECENT_TIME (4 * NS_PER_S)

void kernel_time_note_look(struct kernel_time *kernel, int64_t time, int64_t ran, int64_t period)
{
	kernel->ran_since_sample += ran;
	if (ran > 0 && kernel->look_count < KERNEL_TIME_LOOKS)
		kernel->looks[kernel->look_count++] =
			(struct kernel_look){ time, ran, kernel->ran_since_sample > 2 * period };
}

void kernel_time_note_sample(struct kernel_time *kernel, int64_t weight)
{
	kernel->ran_since_sample = kernel->user_since_sample = 0;
	if (!kernel->was_read)
		return;
	kernel->unsampled -= weight;
	kernel->recent_sampled += weight;
}

bool kernel_time_lacks_samples(const struct kernel_time *kernel, int64_t period)
{
	return kernel->user_since_sample > SLACK + 4 * period;
}

int64_t kernel_time_correct(const struct kernel_time *kernel, int64_t weight)
{
	double factor =
		(double)(kernel->recent_user + SLACK) / (double)(kernel->recent_sampled + SLACK);

	return (int64_t)((double)weight * MIN(MAX(factor, 0.5), 2));
}

/*
 * The kernel splits a thread's time into user and system by where its ticks fall, which is rough.
 * So the time in the kernel is limited to the CPU time that no sample accounts for.
 */
static void kernel_time_read(struct kernel_time *kernel, const struct proc_stat *stat)
{
	int64_t tick = NS_PER_S / sysconf(_SC_CLK_TCK);
	int64_t user = (int64_t)stat->user_ticks * tick,
		system = (int64_t)stat->system_ticks * tick;

	if (kernel->was_read && user >= kernel->user && system >= kernel->system) {
		kernel->recent_user += user - kernel->user;
		kernel->user_since_sample = MIN(kernel->user_since_sample + user - kernel->user,
						kernel->ran_since_sample);
		kernel->unsampled += user - kernel->user + system - kernel->system;
		kernel->unsampled = MAX(kernel->unsampled, -SLACK);
		kernel->unplaced =
			MIN(kernel->unplaced + system - kernel->system, MAX(kernel->unsampled, 0));
	}
	if (kernel->recent_user > RECENT_TIME) {
		kernel->recent_user /= 2;
		kernel->recent_sampled /= 2;
	}
	kernel->was_read = true;
	kernel->user = user;
	kernel->system = system;
}

unsigned int kernel_time_share_out(struct kernel_time *kernel, const struct proc_stat *stat)
{
	unsigned int count = 0;
	int64_t ran = 0;

	kernel_time_read(kernel, stat);
	for (unsigned int i = 0; i < kernel->look_count; i++)
		if (kernel->looks[i].is_in_gap)
			kernel->looks[count++] = kernel->looks[i];
	kernel->passes_without_gap = count ? 0 : kernel->passes_without_gap + 1;
	if (kernel->passes_without_gap >= MOST_PASSES_WITHOUT_GAP &&
	    kernel->unplaced >= MOST_UNPLACED)
		count = kernel->look_count;
	kernel->look_count = 0;
	if (!count || !kernel->unplaced)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		ran += kernel->looks[i].ran;
	for (unsigned int i = 0; i < count; i++)
		kernel->looks[i].ran = (int64_t)((double)kernel->unplaced *
						 (double)kernel->looks[i].ran / (double)ran);
	kernel->unsampled -= kernel->unplaced;
	kernel->unplaced = 0;
	return count;
}
