// SPDX-License-Identifier: MIT
#include "source/stacks/kernel_time.h"

#include <unistd.h>

#include "base/util.h"

/* Short calls make no silence. After so many settlings with this much owed, any look will do. */
#define MOST_QUIET 8
#define MOST_OWED (30 * NS_PER_MS)
/* The times in /proc are in ticks, and are not read at the moment of the last sample. */
#define SLACK (100 * NS_PER_MS)
#define RECENT_TIME (4 * NS_PER_S)

void kernel_time_note_look(struct kernel_time *kernel, int64_t time, int64_t ran, int64_t period)
{
	kernel->ran_since_sample += ran;
	if (ran > 0 && kernel->look_count < KERNEL_TIME_MOMENTS)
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
 * The kernel splits a thread's time by where its ticks fall, which is rough. So no more is owed
 * than the samples have left over.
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
		kernel->owed =
			MIN(kernel->owed + system - kernel->system, MAX(kernel->unsampled, 0));
	}
	if (kernel->recent_user > RECENT_TIME) {
		kernel->recent_user /= 2;
		kernel->recent_sampled /= 2;
	}
	kernel->was_read = true;
	kernel->user = user;
	kernel->system = system;
}

unsigned int kernel_time_settle(struct kernel_time *kernel, const struct proc_stat *stat)
{
	unsigned int count = 0;
	int64_t ran = 0;

	kernel_time_read(kernel, stat);
	for (unsigned int i = 0; i < kernel->look_count; i++)
		if (kernel->looks[i].is_silent)
			kernel->looks[count++] = kernel->looks[i];
	kernel->quiet = count ? 0 : kernel->quiet + 1;
	if (kernel->quiet >= MOST_QUIET && kernel->owed >= MOST_OWED)
		count = kernel->look_count;
	kernel->look_count = 0;
	if (!count || !kernel->owed)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		ran += kernel->looks[i].ran;
	for (unsigned int i = 0; i < count; i++)
		kernel->looks[i].ran = (int64_t)((double)kernel->owed *
						 (double)kernel->looks[i].ran / (double)ran);
	kernel->unsampled -= kernel->owed;
	kernel->owed = 0;
	return count;
}
