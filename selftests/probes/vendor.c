// SPDX-License-Identifier: MIT
/* Stands for a closed runtime: a stripped shared library with known delays. */
#include "vendor.h"

#include <unistd.h>

static volatile int64_t latest;

int vendor_run(int64_t frame)
{
	usleep(VENDOR_US);
	return (int)(latest = frame);
}

/* It leaves by a jump into another library, and has no return instruction. */
int vendor_wrapper(unsigned int microseconds)
{
	return usleep(microseconds);
}

void vendor_submit(int camera, int64_t frame)
{
	latest = camera + frame;
}

void vendor_done(const struct vendor_job *job)
{
	latest = job->frame;
}
