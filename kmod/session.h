/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one recording: its rings, its settings, and the readers that wait on it. */
#ifndef ST_SESSION_H
#define ST_SESSION_H

#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "ring.h"

/* One recording. It belongs to an open file, which any mapping of it keeps open. */
struct st_session {
	/* The registry's lock guards these. */
	struct list_head link;
	bool running;
	unsigned int name_count;
	char names[STAGETRACE_MAX_DEVICES][STAGETRACE_NAME_SIZE];

	u64 devices;
	kuid_t user; /* whose allowance it counts against; invalid if it is exempt */
	unsigned long gauge_period; /* in jiffies */
	struct pid_namespace *pid_namespace;
	bool stopped;

	struct stagetrace_start layout;
	void *rings_area;
	void *tails_area;
	struct st_ring *rings; /* by CPU, then the one for trace buffers */

	/* Makes its holder the writer of the last ring, and of any offline CPU's. */
	struct mutex write_lock;

	struct mutex read_lock;
	unsigned int next_to_read;
	struct irq_work wakeup;
	wait_queue_head_t readers;
};

/* The steps of its life, which recording.c takes in this order. The first fills in the layout. */
struct st_session *st_session_new(struct stagetrace_start *request);
int st_session_make_rings(struct st_session *session);
void st_session_stop(struct st_session *session);
void st_session_free_rings(struct st_session *session);
void st_session_free(struct st_session *session);

/* Writes to the ring for trace buffers, leaving out events from before @since. May sleep. */
void st_session_write(struct st_session *session, const struct stagetrace_device_event *events,
		      unsigned int count, u64 since);
void st_session_flush(struct st_session *session);

int st_session_mmap(struct st_session *session, struct vm_area_struct *vma);
__poll_t st_session_poll(struct st_session *session, struct file *file, poll_table *table);
ssize_t st_session_read(struct st_session *session, char __user *to, size_t size, bool wait);

#endif
