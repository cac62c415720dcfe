/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring with one writer at a time, and a reader that is not trusted.
 *
 * The writer is the ring's CPU with interrupts off, or the holder of a lock that the session
 * names. Only an NMI can break in. One that finds ->busy set adds to ->nested, raises ->unreported
 * and touches nothing else.
 *
 *	writer					reader
 *	load-acquire tail	(A)		load-acquire head	(B)
 *	store the event				load the event
 *	store-release head	(B)		store-release tail	(A)
 *	store-release unreported = 0 (C)	load-acquire unreported	(C)
 *
 * A reader that sees ->unreported at zero will therefore find the loss's event before the next head
 * that it loads.
 *
 * The writer trusts only its own copy of the head. The tail decides whether the ring is full and
 * nothing more, so a reader that corrupts it harms only its own data.
 */
#ifndef ST_RING_H
#define ST_RING_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/irq_work.h>
#include <linux/stagetrace.h>

struct st_ring {
	struct stagetrace_device_event *events;
	struct stagetrace_ring_head *shared;
	u32 *tail;
	struct irq_work *wakeup;
	u32 capacity;
	u32 head;
	bool busy;
	atomic_t nested;
	u64 last_time;

	/* The loss that no event reports yet. */
	u64 lost;
	u64 lost_from;
	u64 lost_to;
} ____cacheline_aligned;

void st_ring_init(struct st_ring *ring, struct stagetrace_device_event *events, u32 capacity,
		  struct stagetrace_ring_head *shared, u32 *tail, struct irq_work *wakeup);

/* For the writer. */
void st_ring_write_slow(struct st_ring *ring, const struct stagetrace_device_event *event);
void st_ring_write_nested(struct st_ring *ring);
void st_ring_flush(struct st_ring *ring); /* reports a pending loss, if there is room */

/* For the reader. */
u32 st_ring_used(const struct st_ring *ring);
ssize_t st_ring_read(struct st_ring *ring, char __user *to, size_t size);

/* How full a ring is when its reader is woken. */
static inline u32 st_ring_threshold(const struct st_ring *ring)
{
	return ring->capacity / 4;
}

static __always_inline bool st_ring_put(struct st_ring *ring,
					const struct stagetrace_device_event *event)
{
	u32 head = ring->head;
	u32 used = head - smp_load_acquire(ring->tail); /* A */

	if (unlikely(used >= ring->capacity))
		return false;
	ring->events[head & (ring->capacity - 1)] = *event;
	ring->head = head + 1;
	smp_store_release(&ring->shared->head, head + 1); /* B */
	if (unlikely(used + 1 == st_ring_threshold(ring)))
		irq_work_queue(ring->wakeup);
	return true;
}

static __always_inline void st_ring_write(struct st_ring *ring,
					  const struct stagetrace_device_event *event)
{
	if (unlikely(READ_ONCE(ring->busy))) {
		st_ring_write_nested(ring);
		return;
	}
	WRITE_ONCE(ring->busy, true);
	barrier();
	if (unlikely(READ_ONCE(ring->shared->unreported) || !st_ring_put(ring, event)))
		st_ring_write_slow(ring, event);
	ring->last_time = event->time;
	barrier();
	WRITE_ONCE(ring->busy, false);
}

#endif
