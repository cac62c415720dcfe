/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the CPU cycles of a thread or of a CPU, with perf events. */
#ifndef ST_PMU_H
#define ST_PMU_H

#include <linux/err.h>
#include <linux/types.h>

/* One count of CPU cycles. */
struct st_pmu;

struct st_pmu_reading {
	u64 cycles;
	u64 running; /* nanoseconds counted */
	u64 missed; /* nanoseconds for which it should have counted and did not */
};

#ifdef CONFIG_PERF_EVENTS

/* Counts on @cpu, or for the calling thread if that is -1. Checks no permission. */
struct st_pmu *st_pmu_open(int cpu, bool user_only);
void st_pmu_close(struct st_pmu *pmu);
/* True if perf had taken an event off the PMU for lack of room. It is then enabled again. */
bool st_pmu_revive(struct st_pmu *pmu);
int st_pmu_read(struct st_pmu *pmu, struct st_pmu_reading *reading);
int st_pmu_measure_rate(int cpu, u64 *hz);

#else

static inline struct st_pmu *st_pmu_open(int cpu, bool user_only)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void st_pmu_close(struct st_pmu *pmu)
{
}

static inline bool st_pmu_revive(struct st_pmu *pmu)
{
	return false;
}

static inline int st_pmu_read(struct st_pmu *pmu, struct st_pmu_reading *reading)
{
	return -EOPNOTSUPP;
}

static inline int st_pmu_measure_rate(int cpu, u64 *hz)
{
	return -EOPNOTSUPP;
}

#endif
#endif
