// SPDX-License-Identifier: GPL-2.0
/* A ring's slow paths: loss and read(). The protocol is in ring.h. */
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/uaccess.h>

#include "ring.h"

/* Indices start just below 2^32, so that a reader which mishandles the wrap fails at once. */
#define FIRST_INDEX ((u32)-16)

void st_ring_init(struct st_ring *ring, struct stagetrace_device_event *events, u32 capacity,
		  struct stagetrace_ring_head *shared, u32 *tail, struct irq_work *wakeup)
{
	*ring = (struct st_ring){
		.events = events,
		.shared = shared,
		.tail = tail,
		.wakeup = wakeup,
		.capacity = capacity,
		.head = FIRST_INDEX,
		.last_time = ktime_get_mono_fast_ns(),
	};
	shared->head = FIRST_INDEX;
	*tail = FIRST_INDEX;
}

static void st_ring_lose(struct st_ring *ring, u64 count, u64 from, u64 to)
{
	ring->lost_from = ring->lost ? min(ring->lost_from, from) : from;
	ring->lost_to = ring->lost ? max(ring->lost_to, to) : to;
	ring->lost += count;
	WRITE_ONCE(ring->shared->unreported, 1);
}

static bool st_ring_put_loss(struct st_ring *ring)
{
	struct stagetrace_device_event loss = {
		.kind = STAGETRACE_EVENT_LOST,
		.time = ring->lost_from,
		.argument = ring->lost_to,
		.value = ring->lost,
	};

	return st_ring_put(ring, &loss);
}

static void st_ring_collect_nested(struct st_ring *ring)
{
	if (atomic_read(&ring->nested))
		st_ring_lose(ring, atomic_xchg(&ring->nested, 0), ring->last_time,
			     ktime_get_mono_fast_ns());
}

/* Returns false if the ring is still too full to report what it lost. */
static bool st_ring_report_loss(struct st_ring *ring)
{
	st_ring_collect_nested(ring);
	if (ring->lost && !st_ring_put_loss(ring))
		return false;
	ring->lost = 0;
	smp_store_release(&ring->shared->unreported, 0); /* C */
	barrier();
	/* An NMI may have raised the flag just before we lowered it. */
	if (atomic_read(&ring->nested))
		WRITE_ONCE(ring->shared->unreported, 1);
	return true;
}

void st_ring_write_slow(struct st_ring *ring, const struct stagetrace_device_event *event)
{
	if (st_ring_report_loss(ring) && st_ring_put(ring, event))
		return;
	if (event->kind == STAGETRACE_EVENT_LOST)
		st_ring_lose(ring, event->value, event->time, event->argument);
	else
		st_ring_lose(ring, 1, event->time, event->time);
}

void st_ring_write_nested(struct st_ring *ring)
{
	atomic_inc(&ring->nested);
	WRITE_ONCE(ring->shared->unreported, 1);
}

void st_ring_flush(struct st_ring *ring)
{
	WRITE_ONCE(ring->busy, true);
	barrier();
	st_ring_report_loss(ring);
	barrier();
	WRITE_ONCE(ring->busy, false);
}

u32 st_ring_used(const struct st_ring *ring)
{
	return READ_ONCE(ring->shared->head) - READ_ONCE(*ring->tail);
}

/* Copies whole events, and returns their size. */
ssize_t st_ring_read(struct st_ring *ring, char __user *to, size_t size)
{
	const size_t each = sizeof(*ring->events);
	u32 tail = READ_ONCE(*ring->tail);
	u32 count = smp_load_acquire(&ring->shared->head) - tail; /* B */
	u32 first = tail & (ring->capacity - 1);
	u32 before_wrap;

	if (count > ring->capacity)
		return -EIO;
	count = min_t(size_t, count, size / each);
	before_wrap = min(count, ring->capacity - first);
	if (copy_to_user(to, ring->events + first, before_wrap * each) ||
	    copy_to_user(to + before_wrap * each, ring->events, (count - before_wrap) * each))
		return -EFAULT;
	smp_store_release(ring->tail, tail + count); /* A */
	return count * each;
}
