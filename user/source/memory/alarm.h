/* SPDX-License-Identifier: MIT */
/*
 * Lets a program wake a recorder that sleeps long, before its buffer fills. The program's side is a
 * futex in its region, which works in any namespace or sandbox; see sdk/layout.h. A futex cannot be
 * polled, so a thread waits on it and passes the call on to an eventfd.
 */
#ifndef SOURCE_MEMORY_ALARM_H
#define SOURCE_MEMORY_ALARM_H

#include "source/memory/pool.h"

struct alarm;

/*
 * Have the epoll set @poll_fd become readable once @chunks more have been taken from @pool. *@alarm
 * starts as NULL. Gives false if no alarm can be set, as with a library that has no alarm.
 */
bool alarm_set(struct alarm **alarm, const struct pool *pool, uint32_t chunks, int poll_fd);

/* Call this before the region is unmapped. It does not wait for the thread. */
void alarm_close(struct alarm *alarm);

#endif
