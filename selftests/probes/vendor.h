/* SPDX-License-Identifier: MIT */
/* What the tests probe in libvendor.so. */
#ifndef PROBES_VENDOR_H
#define PROBES_VENDOR_H

#include <stdint.h>

#define VENDOR_US 5000

struct vendor_camera {
	char label[8];
	const char *name;
};

struct vendor_job {
	int64_t frame;
	int32_t camera, noise;
	const struct vendor_camera *source;
};

int vendor_run(int64_t frame);
int vendor_wrapper(unsigned int microseconds);
void vendor_submit(int camera, int64_t frame);
void vendor_done(const struct vendor_job *job);

#endif
