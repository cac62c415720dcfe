// SPDX-License-Identifier: MIT
#include "base/cores.h"

#include <sched.h>

#include "base/cgroup.h"

static void quota_apply(void *context, const struct cgroup_quota *quota)
{
	double *cores = context;

	if (quota->cores > 0 && quota->cores < *cores)
		*cores = quota->cores;
}

uint32_t cores_allowed(const pid_t *pids, size_t count)
{
	cpu_set_t all, own;
	double cores;

	CPU_ZERO(&all);
	for (size_t i = 0; i < count; i++)
		if (!sched_getaffinity(pids[i], sizeof(own), &own))
			CPU_OR(&all, &all, &own);
	cores = CPU_COUNT(&all);
	if (count)
		cgroup_list_quotas("", pids[0], quota_apply, &cores);
	return (uint32_t)(cores * 1000);
}
