// SPDX-License-Identifier: MIT
/*
 * Creates this process's shared region, hands out the chunks of its pool, and makes a new region
 * after a fork. See layout.h.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <stagetrace.h>

#include "sdk/counter.h"
#include "sdk/private.h"
#include "sdk/producer.h"

/* Address space is scarce on 32 bits. */
#define MOST_CHUNKS (sizeof(void *) == 8 ? REGION_CHUNKS : REGION_CHUNKS / 4)
/* The pool becomes accessible a MiB at a time, so that mlockall() does not fill all of it. */
#define STEP_CHUNKS 512
/* Clear of the standard streams, and of the numbers that programs dup2() onto. */
#define LOWEST_FD 100
/* The ring's indices start just below their wrap, so that every recording exercises the wrap. */
#define FIRST_INDEX (UINT32_MAX - 15)

struct mapping {
	struct region *region;
	uint32_t capacity; /* in chunks, like @accessible */
	uint32_t accessible;
	int fd;
	dev_t device;
	ino_t inode;
};

static const uint32_t shut_gate;
const uint32_t *stagetrace_gate_ = &shut_gate;
const uint32_t *producer_gate = &shut_gate;
struct region *stagetrace__region;

static struct mapping self;
static struct chunk_run runs[POOL_MAX_RUNS];
static bool started;

int stagetrace__memfd_new(const char *name, size_t size)
{
	struct rlimit limit;
	int fd, moved;

	/* Growing it past the limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size)
		return -EFBIG;
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_FD);
	if (moved < 0)
		moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	if (moved < 0)
		return -EMFILE;
	if (ftruncate(moved, (off_t)size) ||
	    fcntl(moved, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    !region_lock(moved, SIDE_LIBRARY)) {
		int error = errno;

		close(moved);
		return -error;
	}
	return moved;
}

static int mapping_try(struct mapping *mapping, uint32_t capacity)
{
	size_t size = region_size(capacity);
	int fd = stagetrace__memfd_new(REGION_NAME, size);
	struct region *region;
	struct stat status;

	if (fd < 0)
		return fd;
	region = mmap(NULL, size, PROT_NONE, MAP_SHARED, fd, 0);
	if (region == MAP_FAILED)
		goto close_fd;
	if (mprotect(region, region_size(0), PROT_READ | PROT_WRITE) || fstat(fd, &status))
		goto unmap;
	/* A core dump would allocate every untouched page of the sparse file. */
	madvise(region, size, MADV_DONTDUMP);
	*mapping = (struct mapping){ region, capacity, 0, fd, status.st_dev, status.st_ino };
	return 0;

unmap:
	munmap(region, size);
close_fd:
	close(fd);
	return -ENOMEM;
}

/* Under a limit on the address space, nearly all of it is left to the program. */
static uint32_t largest_capacity(void)
{
	uint32_t capacity = MOST_CHUNKS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_AS, &limit))
		return capacity;
	while (capacity > STEP_CHUNKS && capacity * sizeof(struct chunk) > limit.rlim_cur / 16)
		capacity /= 2;
	return capacity;
}

/* A resource limit may leave room for a smaller pool only. */
static int mapping_new(struct mapping *mapping)
{
	int result = 0;

	for (uint32_t capacity = largest_capacity(); capacity >= STEP_CHUNKS; capacity /= 2) {
		result = mapping_try(mapping, capacity);
		if (!result)
			break;
	}
	return result;
}

/* The program may have closed the descriptor, and opened something else under its number. */
static bool mapping_has_fd(const struct mapping *mapping)
{
	struct stat status;

	return !fstat(mapping->fd, &status) && status.st_dev == mapping->device &&
	       status.st_ino == mapping->inode;
}

static void names_copy(struct region *to, const struct region *from)
{
	uint32_t stages = load_acquire(&from->stage_count);
	uint32_t streams = load_acquire(&from->stream_count);

	to->stage_count = MIN(stages, REGION_STAGES - 1);
	to->stream_count = MIN(streams, REGION_STREAMS - 1);
	memcpy(&to->stages[1], &from->stages[1], to->stage_count * sizeof(to->stages[0]));
	memcpy(&to->streams[1], &from->streams[1], to->stream_count * sizeof(to->streams[0]));
	for (size_t i = 0; i < REGION_EDGES && load_relaxed(&from->edges[i]); i++)
		to->edges[i] = load_relaxed(&from->edges[i]);
}

/* Make a region, with the names of @parent if there is one, and offer it to @contact. */
static void region_make(const struct region *parent, const struct contact *contact)
{
	struct mapping mapping = { 0 };
	int result = mapping_new(&mapping);
	struct region *region = mapping.region;

	self = mapping;
	stagetrace__region = region;
	stagetrace_gate_ = producer_gate = region ? &region->gate : &shut_gate;
	if (!region) {
		if (contact->address)
			stagetrace__contact_greet(contact, -1, -result);
		return;
	}

	region->version = REGION_VERSION;
	region->pid = getpid();
	region->counter = counter_is_readable() ? COUNTER_TYPE : 0;
	region->has_alarm = 1;
	region->pool.taken = region->pool.returned = FIRST_INDEX;
	if (parent) {
		region->epoch = parent->epoch;
		names_copy(region, parent);
	}
	/*
	 * The gate opens first, so that the very first event is kept without waiting for the
	 * recorder to reply.
	 */
	if (contact->address) {
		region->contact = *contact;
		region_open_gate(region, contact->counter);
		store_release(&region->magic, REGION_MAGIC);
		if (stagetrace__contact_greet(contact, mapping.fd, 0))
			return;
		region->contact.address = 0;
		store_release(&region->gate, 0);
	}
	store_release(&region->magic, REGION_MAGIC);
}

static void region_renew(void)
{
	struct mapping parent = self;
	int saved_errno = errno;
	struct contact contact;
	sigset_t all, before;
	bool interrupted;

	if (!parent.region)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	contact = parent.region->contact;
	if (mapping_has_fd(&parent))
		close(parent.fd);
	interrupted = stagetrace__writer_forget();
	memset(runs, 0, sizeof(runs));
	region_make(parent.region, &contact);
	munmap(parent.region, region_size(parent.capacity));
	/* A signal handler has forked: the call that it interrupted needs somewhere to write. */
	if (interrupted)
		(void)mmap(parent.region, region_size(parent.accessible), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = saved_errno;
}

/*
 * The region is made when the library is loaded, so that a recorder can attach before the first
 * call. The preloaded library makes it on demand instead: it is loaded into every child process,
 * and most of those never report anything.
 */
#ifndef REGION_ON_DEMAND
static void region_start(void) __attribute__((constructor(101)));
#endif

static void region_start(void)
{
	struct contact contact = { 0 };
	int saved_errno = errno;

	if (started)
		return;
	started = true;
	if (!stagetrace__contact_from_environment(&contact))
		contact.address = 0;
	stagetrace__writer_setup();
	if (!pthread_atfork(NULL, NULL, region_renew))
		region_make(NULL, &contact);
	errno = saved_errno;
}

struct region *stagetrace__region_get(void)
{
	region_start();
	return stagetrace__region;
}

/* Take up to @most chunks. Gives how many. */
static inline uint32_t pool_take(struct region *region, uint32_t *indices, uint32_t most)
{
	uint32_t wanted = load_relaxed(&region->contact.chunk_limit);
	uint32_t limit = MIN(wanted, self.capacity);
	uint32_t next = load_acquire(&region->pool.taken), count;

	while ((count = load_acquire(&region->pool.returned) - next)) {
		count = MIN(count, most);
		for (uint32_t i = 0; i < count; i++)
			indices[i] = load_relaxed(&region->ring[(next + i) % REGION_CHUNKS]);
		if (compare_swap(&region->pool.taken, &next, next + count))
			return count;
	}
	next = load_relaxed(&region->pool.fresh);
	while (next < limit) {
		count = MIN(limit - next, most);
		for (uint32_t i = 0; i < count; i++)
			indices[i] = next + i;
		if (compare_swap(&region->pool.fresh, &next, next + count))
			return count;
	}
	return 0;
}

static void pool_check_alarm(struct region *region)
{
	uint32_t out, set = load_acquire(&region->pool.alarm);

	if (!set)
		return;
	out = load_relaxed(&region->pool.taken) + load_relaxed(&region->pool.fresh);
	if ((int32_t)(out - load_relaxed(&region->pool.alarm_at)) >= 0 &&
	    compare_swap(&region->pool.alarm, &set, 0))
		region_futex(&region->pool.alarm, FUTEX_WAKE);
}

static struct chunk *chunk_open(uint32_t index)
{
	if (index >= self.capacity)
		return NULL;
	if (index >= load_acquire(&self.accessible)) {
		uint32_t accessible = roundup(index + 1, STEP_CHUNKS);

		if (mprotect(self.region, region_size(accessible), PROT_READ | PROT_WRITE))
			return NULL;
		store_release(&self.accessible, accessible);
	}
	return region_chunk(self.region, index);
}

struct chunk *stagetrace__region_take(void)
{
	uint32_t index, count = pool_take(self.region, &index, 1);

	pool_check_alarm(self.region);
	return count ? chunk_open(index) : NULL;
}

struct chunk_run *stagetrace__run_open(void)
{
	if (!load_relaxed(&self.region->pool.allows_runs))
		return NULL;
	for (struct chunk_run *run = runs; run < runs + POOL_MAX_RUNS; run++) {
		uint32_t in_use = load_relaxed(&run->in_use);

		if (!in_use && compare_swap(&run->in_use, &in_use, 1)) {
			run->left = 0;
			return run;
		}
	}
	return NULL;
}

void stagetrace__run_fill(struct chunk_run *run)
{
	uint32_t indices[POOL_RUN], count = pool_take(self.region, indices, POOL_RUN);

	run->gate = load_relaxed(&self.region->gate);
	pool_check_alarm(self.region);
	while (count--) {
		run->chunks[run->left] = chunk_open(indices[count]);
		run->left += !!run->chunks[run->left];
	}
}

void stagetrace__run_close(struct chunk_run *run)
{
	if (!run)
		return;
	for (uint32_t i = run->left; i--;)
		store_release(&run->chunks[i]->count, CHUNK_CLOSED);
	store_release(&run->in_use, 0);
}

/*
 * The recorder does not hold its lock until it has taken the region from its socket's queue, so the
 * socket is checked too.
 */
static bool recorder_is_alive(void)
{
	return (mapping_has_fd(&self) && region_is_locked(self.fd, SIDE_RECORDER)) ||
	       stagetrace__contact_is_alive(&self.region->contact);
}

uint32_t stagetrace__region_check(void)
{
	static uint32_t checked;
	uint32_t gate = load_acquire(producer_gate), period;
	int saved_errno = errno;
	struct timespec now;

	if (!gate)
		return 0;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	period = now.tv_sec * 4 + now.tv_nsec / 250000000;
	if (period == load_relaxed(&checked))
		return gate;
	store_relaxed(&checked, period);
	if (!recorder_is_alive() && compare_swap(&self.region->gate, &gate, 0))
		gate = 0;
	errno = saved_errno;
	return gate;
}

int(stagetrace_enabled)(void)
{
	return stagetrace__region_check() != 0;
}
