// SPDX-License-Identifier: MIT
/*
 * Each read runs in a thread of its own, which alone touches the job until it has been joined, but
 * for @thread_id. A job that is given up goes on the list of @stuck ones, under @lock.
 */
#include "base/proc_memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/helper_thread.h"
#include "base/proc.h"
#include "base/util.h"

#define TICK (10 * NS_PER_MS)
/* How long a read may be asleep. Each process that hangs already shortens it for the next. */
#define TIMEOUT_TICKS 25
#define READ_SIZE 16384
/* More than the maps of a process at the kernel's default limit of 65,530 mappings. */
#define MAX_FILE_SIZE (16 << 20)

struct job {
	struct job *next;
	pthread_t thread;
	atomic_int thread_id;
	pid_t pid;
	char name[16]; /* of a file, or empty for the memory at @address */
	uint64_t address;
	char *data;
	size_t size, capacity;
	int status;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job *stuck;

static int file_read(struct job *job)
{
	int fd = proc_open(job->pid, job->name), status = MIN(fd, 0);

	for (ssize_t length = 1; !status && length && job->size < MAX_FILE_SIZE;) {
		if (array_reserve(job->data, job->capacity, job->size + READ_SIZE))
			status = -ENOMEM;
		else if ((length = read(fd, job->data + job->size, READ_SIZE)) < 0)
			status = -errno;
		else
			job->size += length;
	}
	if (fd >= 0)
		close(fd);
	return status;
}

/* The kernel copies page by page, and reports what it had copied before one that is missing. */
size_t proc_memory_read_directly(pid_t pid, uintptr_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };
	ssize_t length = -1;

	errno = EFAULT;
	if (address)
		length = process_vm_readv(pid, &local, 1, &remote, 1, 0);
	return MAX(length, 0);
}

static int memory_read(struct job *job)
{
	job->size = proc_memory_read_directly(job->pid, job->address, job->data, job->capacity);
	return job->size || !job->capacity ? 0 : -errno;
}

static void *job_run(void *context)
{
	struct job *job = context;

	job->thread_id = (int)syscall(SYS_gettid);
	job->status = *job->name ? file_read(job) : memory_read(job);
	return NULL;
}

static void job_free(struct job *job)
{
	free(job->data);
	free(job);
}

/* Free the jobs that have come back. Gives the number of the others, or -1 if one is for @pid. */
static int stuck_count(pid_t pid)
{
	bool has_pid = false;
	int count = 0;

	pthread_mutex_lock(&lock);
	for (struct job **link = &stuck, *job; (job = *link);) {
		if (!pthread_tryjoin_np(job->thread, NULL)) {
			*link = job->next;
			job_free(job);
			continue;
		}
		has_pid |= job->pid == pid;
		count++;
		link = &job->next;
	}
	pthread_mutex_unlock(&lock);
	return has_pid ? -1 : count;
}

/* Time in which the thread only waits for a CPU does not count, so load makes no read fail. */
static bool job_wait(struct job *job, int ticks_left)
{
	do {
		struct proc_stat stat;
		struct timespec until;

		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec += (until.tv_nsec + TICK) / NS_PER_S;
		until.tv_nsec = (until.tv_nsec + TICK) % NS_PER_S;
		if (!pthread_timedjoin_np(job->thread, NULL, &until))
			return true;
		if (job->thread_id && (!proc_stat_read(&stat, job->thread_id) || stat.state != 'R'))
			ticks_left--;
	} while (ticks_left > 0);
	return !pthread_tryjoin_np(job->thread, NULL);
}

/* After a failure, the job is no longer the caller's. */
static int job_do(struct job *job)
{
	int others = stuck_count(job->pid), status;

	if (others < 0) {
		job->status = -ETIMEDOUT;
	} else if (job->pid == getpid() || helper_thread_start(&job->thread, job_run, job)) {
		job_run(job);
	} else if (!job_wait(job, TIMEOUT_TICKS / (1 + others))) {
		pthread_mutex_lock(&lock);
		job->next = stuck;
		stuck = job;
		pthread_mutex_unlock(&lock);
		return -ETIMEDOUT;
	}
	status = job->status;
	if (status)
		job_free(job);
	return status;
}

FILE *proc_memory_open(pid_t pid, const char *name)
{
	struct job *job = calloc(1, sizeof(*job));
	FILE *copy;
	int status;

	if (!job)
		return NULL;
	job->pid = pid;
	snprintf(job->name, sizeof(job->name), "%s", name);
	status = job_do(job);
	if (status) {
		errno = -status;
		return NULL;
	}
	copy = fmemopen(NULL, job->size + 1, "w+");
	if (copy) {
		fwrite(job->data, 1, job->size, copy);
		fseek(copy, 0, SEEK_SET);
	}
	job_free(job);
	return copy;
}

ssize_t proc_memory_read(pid_t pid, uint64_t address, void *to, size_t size)
{
	struct job *job = malloc(sizeof(*job));
	int status;

	if (!job)
		return -ENOMEM;
	*job = (struct job){
		.pid = pid, .address = address, .data = malloc(size), .capacity = size
	};
	if (!job->data) {
		free(job);
		return -ENOMEM;
	}
	status = job_do(job);
	if (status)
		return status;
	size = job->size;
	memcpy(to, job->data, size);
	job_free(job);
	return (ssize_t)size;
}
