// SPDX-License-Identifier: MIT
#include "source/bpf/realtime.h"

#include <stdio.h>
#include <string.h>

#define DEBIAN " Debian "

/* These releases brought "bpf: Use raw_spinlock_t in ringbuf". */
bool realtime_ring_sleeps(const struct utsname *kernel)
{
	/* Debian's release always ends in .0, and its version has the true one. */
	const char *debian = strstr(kernel->version, DEBIAN);
	unsigned int major = 0, minor = 0, patch = 0;

	if (!strstr(kernel->version, "PREEMPT_RT"))
		return false;
	sscanf(debian ? debian + strlen(DEBIAN) : kernel->release, "%u.%u.%u", &major, &minor,
	       &patch);
	if (major != 6)
		return major < 6;
	return !(minor >= 12 || (minor == 6 && patch >= 84) || (minor == 1 && patch >= 115));
}
