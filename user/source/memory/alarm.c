// SPDX-License-Identifier: MIT
/*
 * The caller sets @waiting and posts @set. The thread waits until the shared word is cleared, then
 * clears @waiting and writes the eventfd. It only passes the word's address to the kernel, so the
 * region may go at any time.
 *
 * A program can keep the thread from being woken, so nobody joins it: the last of the two to let go
 * frees the alarm.
 */
#include "source/memory/alarm.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/helper_thread.h"

#define MAX_ALARMS 32

struct alarm {
	uint32_t *word;
	int fd;
	sem_t set;
	atomic_bool waiting, closed;
	atomic_int users;
};

static atomic_int alarm_count;

static void alarm_free(struct alarm *alarm)
{
	if (alarm->fd >= 0)
		close(alarm->fd);
	free(alarm);
	alarm_count--;
}

static void alarm_put(struct alarm *alarm)
{
	if (!--alarm->users)
		alarm_free(alarm);
}

static void *alarm_run(void *context)
{
	struct alarm *alarm = context;

	while (!alarm->closed) {
		if (sem_wait(&alarm->set) || alarm->closed)
			continue;
		region_futex(alarm->word, FUTEX_WAIT);
		alarm->waiting = false;
		eventfd_write(alarm->fd, 1);
	}
	alarm_put(alarm);
	return NULL;
}

static struct alarm *alarm_new(uint32_t *word, int poll_fd)
{
	struct alarm *alarm = alarm_count < MAX_ALARMS ? malloc(sizeof(*alarm)) : NULL;
	/* Edge-triggered, so that the eventfd need never be read. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	pthread_t thread;

	if (!alarm)
		return NULL;
	alarm_count++;
	*alarm = (struct alarm){ word, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .users = 2 };
	sem_init(&alarm->set, 0, 0);
	if (alarm->fd < 0 || epoll_ctl(poll_fd, EPOLL_CTL_ADD, alarm->fd, &event) ||
	    helper_thread_start(&thread, alarm_run, alarm)) {
		alarm_free(alarm);
		return NULL;
	}
	pthread_detach(thread);
	return alarm;
}

bool alarm_set(struct alarm **alarm, const struct pool *pool, uint32_t chunks, int poll_fd)
{
	struct region *region = pool->region;

	if (!*alarm && load_relaxed(&region->has_alarm))
		*alarm = alarm_new(&region->pool.alarm, poll_fd);
	if (!*alarm)
		return false;
	store_relaxed(&region->pool.alarm_at, pool->taken + pool->fresh + chunks);
	if (!(*alarm)->waiting) {
		(*alarm)->waiting = true;
		store_release(&region->pool.alarm, 1);
		sem_post(&(*alarm)->set);
	}
	return true;
}

void alarm_close(struct alarm *alarm)
{
	if (!alarm)
		return;
	alarm->closed = true;
	store_release(alarm->word, 0);
	region_futex(alarm->word, FUTEX_WAKE);
	sem_post(&alarm->set);
	alarm_put(alarm);
}
