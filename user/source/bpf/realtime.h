/* SPDX-License-Identifier: MIT */
/* What a PREEMPT_RT kernel cannot do. */
#ifndef SOURCE_BPF_REALTIME_H
#define SOURCE_BPF_REALTIME_H

#include <stdbool.h>
#include <sys/utsname.h>

#define REALTIME_RING_ADVICE \
	"eBPF's rings can crash this PREEMPT_RT kernel; update it to 6.1.115, 6.6.84, 6.12 or later"

/*
 * Whether a BPF ring's lock sleeps. Probes run where sleeping is forbidden, so two CPUs that meet
 * at that lock can bring the kernel down. Only trying would show it, so this goes by the version.
 */
bool realtime_ring_sleeps(const struct utsname *kernel);

#endif
