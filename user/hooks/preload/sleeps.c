// SPDX-License-Identifier: MIT
/* Waits for time to pass. */
#include "hooks/preload/wait.h"

#define SLEEP_HOOK(name, ...) WAIT_HOOK(name, (.reason = WAIT_SLEEP), false, __VA_ARGS__)

SLEEP_HOOK(sleep, (seconds), unsigned int seconds)
SLEEP_HOOK(usleep, (microseconds), unsigned int microseconds)
SLEEP_HOOK(nanosleep, (time, left), void *time, void *left)
SLEEP_HOOK(clock_nanosleep, (clock, flags, time, left), int clock, int flags, void *time,
	   void *left)

#if HOOK_TIME64
SLEEP_HOOK(__nanosleep64, (time, left), void *time, void *left)
SLEEP_HOOK(__clock_nanosleep_time64, (clock, flags, time, left), int clock, int flags, void *time,
	   void *left)
#endif
