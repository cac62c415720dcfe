// SPDX-License-Identifier: MIT
#include "source/bpf/realtime.h"

#include <stdio.h>
#include <string.h>

#define DEBIAN " Debian "

static uint64_t version_parse(const char *text)
{
	unsigned int major = 0, minor = 0, patch = 0;

	sscanf(text, "%4u.%4u.%4u", &major, &minor, &patch);
	return KERNEL(major, minor, patch);
}

/*
 * Debian's release may end in .0, and its package's version then has the true one. Raspberry Pi OS
 * puts an epoch before that, as in "Debian 1:6.12.25-1+rpt1".
 */
uint64_t kernel_version(const struct utsname *kernel)
{
	const char *package = strstr(kernel->version, DEBIAN);
	uint64_t release = version_parse(kernel->release), packaged;
	size_t digits;

	if (!package)
		return release;
	package += strlen(DEBIAN);
	digits = strspn(package, "0123456789");
	packaged = version_parse(package[digits] == ':' ? package + digits + 1 : package);
	return packaged > release && packaged - release < KERNEL(0, 1, 0) ? packaged : release;
}

/* These releases brought "bpf: Use raw_spinlock_t in ringbuf". */
bool realtime_ring_sleeps(const struct utsname *kernel)
{
	uint64_t version = kernel_version(kernel);

	return strstr(kernel->version, "PREEMPT_RT") && version < KERNEL(6, 12, 0) &&
	       !(version >= KERNEL(6, 6, 84) && version < KERNEL(6, 7, 0)) &&
	       !(version >= KERNEL(6, 1, 115) && version < KERNEL(6, 2, 0));
}
