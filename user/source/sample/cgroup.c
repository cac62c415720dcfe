// SPDX-License-Identifier: MIT
/* How often a process ran out of its CPU quota. */
#include "base/cgroup.h"

#include <inttypes.h>

#include "source/sample/sampler.h"

struct subject {
	struct sampler *sampler;
	const char *name;
};

static void quota_sample(void *context, const struct cgroup_quota *quota)
{
	const struct subject *subject = context;
	uint64_t key = hash_text(0, quota->group);
	double all =
		sampler_growth(subject->sampler, quota->periods, 0, "%" PRIu64 " periods", key);
	double hit =
		sampler_growth(subject->sampler, quota->throttled, 0, "%" PRIu64 " throttled", key);

	sampler_raise(subject->sampler, all == 0 ? 0 : 100 * hit / all, "%", "%s throttled",
		      subject->name);
}

void cgroup_sample(struct sampler *sampler, pid_t pid, const char *name)
{
	cgroup_list_quotas(sampler->root, pid, quota_sample, &(struct subject){ sampler, name });
}
