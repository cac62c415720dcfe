/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_TIMEBASE_H
#define ST_TIMEBASE_H

#include <linux/types.h>

/* A counter with a fixed rate, which every CPU agrees on. */
struct st_timebase {
	u64 (*read)(void);
	u64 hz;
	u32 origin;
};

struct st_timebase st_timebase_choose(void);

#endif
