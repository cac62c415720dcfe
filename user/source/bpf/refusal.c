// SPDX-License-Identifier: MIT
#include "source/bpf/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "source/bpf/realtime.h"

static bool may_monitor(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON);
}

const char *refusal_cause(int err)
{
	if (err == -EACCES && geteuid() && may_monitor())
		return "CAP_PERFMON is not enough here, as when kernel.perf_event_paranoid is 3; lower that, or grant CAP_SYS_ADMIN";
	if (err == -EPERM || err == -EACCES)
		return geteuid() ?
			       "eBPF needs root; use sudo" :
			       "eBPF is forbidden here; a container needs CAP_SYS_ADMIN, and a kernel must not be locked down";
	if (err == -EDEADLK)
		return REALTIME_RING_ADVICE;
	return err == -ENOSYS ? "this kernel lacks CONFIG_BPF_SYSCALL or CONFIG_PERF_EVENTS" : NULL;
}

int refusal_blame(int err)
{
	return err == -ENOSYS || err == -EDEADLK ? -EOPNOTSUPP : err;
}
