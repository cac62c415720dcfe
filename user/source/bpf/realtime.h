/* SPDX-License-Identifier: MIT */
/* The kernel's version, and what a PREEMPT_RT kernel cannot do. */
#ifndef SOURCE_BPF_REALTIME_H
#define SOURCE_BPF_REALTIME_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/utsname.h>

#define REALTIME_RING_ADVICE \
	"eBPF's rings can crash this PREEMPT_RT kernel; update it to 6.1.115, 6.6.84, 6.12 or later"

#define KERNEL(major, minor, patch) ((uint64_t)(major) << 40 | (uint64_t)(minor) << 20 | (patch))

/* The release of Linux that it was built from, as KERNEL() gives it. */
uint64_t kernel_version(const struct utsname *kernel);

/*
 * Whether a BPF ring's lock sleeps. Probes run where sleeping is forbidden, so two CPUs that meet
 * at that lock can bring the kernel down. There is no safe test for that, so this goes by the
 * version.
 */
bool realtime_ring_sleeps(const struct utsname *kernel);

#endif
