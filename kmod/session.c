// SPDX-License-Identifier: GPL-2.0
/* A recording's rings, and the ways in which userspace reads them. */
#include <linux/cpu.h>
#include <linux/cred.h>
#include <linux/log2.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "session.h"

/* How long read() sleeps at most, when a ring has too few events to wake it. */
#define READ_PATIENCE (HZ / 10)

/* A cgroup that has no room for the rings gets an error, and none of its processes is killed. */
#define RING_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static void st_session_wake(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct st_session, wakeup)->readers);
}

static int st_session_lay_out(struct stagetrace_start *layout)
{
	const u32 each = sizeof(struct stagetrace_device_event);
	u32 count = nr_cpu_ids + 1;

	if (layout->memory > STAGETRACE_MAX_RING_MEMORY)
		return -E2BIG;
	if (layout->memory / each / count < STAGETRACE_MIN_RING_EVENTS)
		return -ENOSPC;
	layout->ring_count = count;
	layout->ring_events = rounddown_pow_of_two(layout->memory / each / count);
	layout->stride = SMP_CACHE_BYTES;
	layout->events_offset = PAGE_ALIGN(count * layout->stride);
	layout->rings_size = layout->events_offset + PAGE_ALIGN(count * layout->ring_events * each);
	layout->tails_offset = layout->rings_size;
	layout->tails_size = PAGE_ALIGN(count * layout->stride);
	return 0;
}

int st_session_make_rings(struct st_session *session)
{
	const struct stagetrace_start *layout = &session->layout;
	struct stagetrace_device_event *events;
	unsigned int i;

	session->rings = kcalloc(layout->ring_count, sizeof(*session->rings), GFP_KERNEL_ACCOUNT);
	session->rings_area = __vmalloc(layout->rings_size, RING_GFP);
	session->tails_area = __vmalloc(layout->tails_size, RING_GFP);
	if (!session->rings || !session->rings_area || !session->tails_area)
		return -ENOMEM;

	events = session->rings_area + layout->events_offset;
	for (i = 0; i < layout->ring_count; i++)
		st_ring_init(&session->rings[i], events + i * layout->ring_events,
			     layout->ring_events, session->rings_area + i * layout->stride,
			     session->tails_area + i * layout->stride, &session->wakeup);
	return 0;
}

struct st_session *st_session_new(struct stagetrace_start *request)
{
	struct st_session *session;
	int err;

	err = st_session_lay_out(request);
	if (err)
		return ERR_PTR(err);
	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session)
		return ERR_PTR(-ENOMEM);

	session->layout = *request;
	session->devices = request->devices;
	session->user = perfmon_capable() ? INVALID_UID : current_euid();
	session->gauge_period = msecs_to_jiffies(request->gauge_period_ms);
	session->pid_namespace = get_pid_ns(task_active_pid_ns(current));
	INIT_LIST_HEAD(&session->link);
	mutex_init(&session->write_lock);
	mutex_init(&session->read_lock);
	init_irq_work(&session->wakeup, st_session_wake);
	init_waitqueue_head(&session->readers);
	return session;
}

void st_session_stop(struct st_session *session)
{
	/* Whoever sees this sees the last events too. The partners are in poll and read. */
	smp_store_release(&session->stopped, true);
	wake_up_interruptible(&session->readers);
}

void st_session_free_rings(struct st_session *session)
{
	irq_work_sync(&session->wakeup);
	vfree(session->tails_area);
	vfree(session->rings_area);
	kfree(session->rings);
}

void st_session_free(struct st_session *session)
{
	put_pid_ns(session->pid_namespace);
	kfree(session);
}

void st_session_write(struct st_session *session, const struct stagetrace_device_event *events,
		      unsigned int count, u64 since)
{
	unsigned int i;

	mutex_lock(&session->write_lock);
	for (i = 0; i < count; i++)
		/* For a loss, @argument is the time at which it ended. */
		if (max(events[i].time, events[i].argument) >= since)
			st_ring_write(&session->rings[nr_cpu_ids], &events[i]);
	mutex_unlock(&session->write_lock);
}

static void st_session_flush_here(void *ring)
{
	st_ring_flush(ring);
}

void st_session_flush(struct st_session *session)
{
	unsigned int i;

	cpus_read_lock();
	mutex_lock(&session->write_lock);
	for (i = 0; i <= nr_cpu_ids; i++) {
		struct st_ring *ring = &session->rings[i];

		if (!smp_load_acquire(&ring->shared->unreported)) /* C in ring.h */
			continue;
		if (i < nr_cpu_ids && cpu_online(i))
			smp_call_function_single(i, st_session_flush_here, ring, true);
		else
			st_ring_flush(ring);
	}
	mutex_unlock(&session->write_lock);
	cpus_read_unlock();
}

/*
 * Maps by page frame number, since Linux 5.10 cannot count the mappings of a page that is charged
 * to a cgroup. The pages need no such count: the mapping holds the file, and the file holds them.
 */
static int st_session_map_area(struct vm_area_struct *vma, void *area)
{
	unsigned long at;
	int err = 0;

	for (at = 0; at < vma->vm_end - vma->vm_start && !err; at += PAGE_SIZE) {
		err = remap_pfn_range(vma, vma->vm_start + at, vmalloc_to_pfn(area + at), PAGE_SIZE,
				      vma->vm_page_prot);
		cond_resched();
	}
	return err;
}

int st_session_mmap(struct st_session *session, struct vm_area_struct *vma)
{
	const struct stagetrace_start *layout = &session->layout;
	unsigned long size = vma->vm_end - vma->vm_start;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EPERM;
	/* A forked child must not keep the recording alive once the reader is dead. */
	st_vma_change_flags(vma, VM_DONTCOPY, VM_MAYEXEC);

	if (vma->vm_pgoff == layout->tails_offset >> PAGE_SHIFT && size == layout->tails_size)
		return st_session_map_area(vma, session->tails_area);
	if (vma->vm_pgoff || size != layout->rings_size)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	st_vma_change_flags(vma, 0, VM_MAYWRITE);
	return st_session_map_area(vma, session->rings_area);
}

static __poll_t st_session_readiness(struct st_session *session)
{
	unsigned int i;

	if (smp_load_acquire(&session->stopped)) /* st_session_stop() */
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	for (i = 0; i <= nr_cpu_ids; i++)
		if (st_ring_used(&session->rings[i]) >= st_ring_threshold(&session->rings[i]))
			return EPOLLIN | EPOLLRDNORM;
	return 0;
}

__poll_t st_session_poll(struct st_session *session, struct file *file, poll_table *table)
{
	poll_wait(file, &session->readers, table);
	return st_session_readiness(session);
}

/* Starts at another ring each time, so that a busy CPU cannot starve the rest. */
static ssize_t st_session_read_rings(struct st_session *session, char __user *to, size_t size)
{
	unsigned int count = session->layout.ring_count;
	ssize_t done = 0, got = 0;
	unsigned int i;

	if (mutex_lock_interruptible(&session->read_lock))
		return -ERESTARTSYS;
	session->next_to_read = (session->next_to_read + 1) % count;
	for (i = 0; i < count; i++) {
		got = st_ring_read(&session->rings[(session->next_to_read + i) % count], to + done,
				   size - done);
		if (got < 0)
			break;
		done += got;
	}
	mutex_unlock(&session->read_lock);
	return done ?: got;
}

ssize_t st_session_read(struct st_session *session, char __user *to, size_t size, bool wait)
{
	if (size < sizeof(struct stagetrace_device_event))
		return -EINVAL;
	for (;;) {
		bool stopped = smp_load_acquire(&session->stopped); /* st_session_stop() */
		ssize_t done;

		st_session_flush(session);
		done = st_session_read_rings(session, to, size);
		if (done || stopped)
			return done;
		if (!wait)
			return -EAGAIN;
		if (wait_event_interruptible_timeout(
			    session->readers, st_session_readiness(session), READ_PATIENCE) < 0)
			return -ERESTARTSYS;
	}
}
