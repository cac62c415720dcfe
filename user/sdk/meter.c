// SPDX-License-Identifier: MIT
/* Each thread's cycle counter for `record --cycles`. It is opened at the thread's first event. */
#include <errno.h>
#include <sys/resource.h>

#include "sdk/pmu.h"
#include "sdk/private.h"

static __thread struct {
	bool busy; /* while set, an event from a signal handler gets no cycles */
	uint8_t flag;
	uint32_t tried_gate;
	struct pmu_counter pmu;
} meter TLS_MODEL;

/* Thousands of threads must not use up the descriptors that the program needs. */
static bool leaves_room(const struct pmu_counter *pmu)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) &&
	       (rlim_t)pmu->fds[pmu->count - 1] < limit.rlim_cur / 2;
}

static void meter_open(void)
{
	meter.flag = RECORD_CYCLES;
	if (stagetrace__pmu_open(&meter.pmu, 0) == -EACCES) {
		meter.flag = RECORD_USER_CYCLES;
		stagetrace__pmu_open(&meter.pmu, PMU_USER_ONLY);
	}
	if (meter.pmu.count && !leaves_room(&meter.pmu))
		stagetrace__pmu_close(&meter.pmu);
}

void stagetrace__meter_stamp(struct record *record, uint32_t gate)
{
	int saved_errno = errno;
	uint64_t cycles;

	if (meter.busy)
		return;
	meter.busy = true;
	signal_fence();
	/* One try for each recording: values from two counters must never be compared. */
	if (meter.tried_gate != gate) {
		meter.tried_gate = gate;
		stagetrace__pmu_close(&meter.pmu);
		meter_open();
	}
	if (meter.pmu.count && !stagetrace__pmu_read(&meter.pmu, &cycles)) {
		record->arg = (int64_t)cycles;
		record->tag |= RECORD_TAG(0, meter.flag, 0);
	}
	signal_fence();
	meter.busy = false;
	errno = saved_errno;
}

void stagetrace__meter_close(bool forked)
{
	bool busy = meter.busy;

	meter.busy = true;
	signal_fence();
	stagetrace__pmu_close(&meter.pmu);
	if (forked)
		meter.tried_gate = 0;
	signal_fence();
	meter.busy = busy;
}
