// SPDX-License-Identifier: MIT
/* Handlers for OpenCV's VideoCapture: naming a camera, and noticing when it is closed. */
#include <stdio.h>

#include "hooks/preload/runtimes/report.h"
#include "hooks/preload/runtimes/vendors.h"
#include "sdk/layout.h"

#if HAS_TRAMPOLINE

/* The hundreds of a camera's index choose the back end. */
#define CAMERAS 100

void opencv_name_camera(struct native_call *call)
{
	uintptr_t capture = NATIVE_VALUE(call, CV_CAPTURE);
	int index = (int)NATIVE_VALUE(call, INT(1));
	char name[32];

	snprintf(name, sizeof(name), "/dev/video%d", index % CAMERAS);
	if (capture && index >= 0)
		runtime_describe(native_object(call, capture), name);
}

void opencv_read(struct native_call *call)
{
	if (!NATIVE_VALUE(call, CV_CAPTURE))
		call->report.role = ROLE_NONE;
}

/* The back end is a std::shared_ptr, and goes only with the last copy of its VideoCapture. */
void opencv_release(struct native_call *call)
{
	const struct {
		void *functions;
		int owners;
	} *count = (const void *)NATIVE_VALUE(call, FIELD(0, 4));

	if (count && load_relaxed(&count->owners) == 1)
		runtime_forget(native_object(call, NATIVE_VALUE(call, CV_CAPTURE)));
}

#endif
