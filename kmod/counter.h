/* SPDX-License-Identifier: GPL-2.0 */
/* The cycle counter that an open file of /dev/stagetrace can have. */
#ifndef ST_COUNTER_H
#define ST_COUNTER_H

#include <linux/stagetrace.h>

struct st_counter;

int st_counter_init(void);
void st_counter_exit(void);

struct st_counter *st_counter_open(const struct stagetrace_counter_open *request);
void st_counter_close(struct st_counter *counter);
int st_counter_enable(struct st_counter *counter, bool enable);
int st_counter_reset(struct st_counter *counter);
int st_counter_read(struct st_counter *counter, u64 *cycles);
int st_counter_frequency(struct st_counter *counter, u64 *hz, u32 *origin);

#endif
