// SPDX-License-Identifier: MIT
/*
 * Timing a wait, finding who ended it, and writing its record. See uapi/wait_table.h.
 *
 * A signal handler may wait in the middle of any of this. The worst that comes of it is that a few
 * short waits are summed twice or not at all.
 */
#include "hooks/preload/wait.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/table.h"
#include "base/util.h"
#include "sdk/counter.h"
#include "sdk/layout.h"

/* A call that is over sooner than this has not slept. */
#define SHORTEST_WAIT (20 * NS_PER_US)
/* A wait of this length always gets a record, which makes at most 500 a second for a thread. */
#define LONG_WAIT (2 * NS_PER_MS)
/* Shorter waits are rate-limited: a thread may record a burst, and then one in each period. */
#define RECORD_PERIOD (10 * NS_PER_MS)
#define RECORD_BURST 20
/* Short waits past that limit are added up, and get one record for about this much waiting. */
#define SUM_QUANTUM (4 * NS_PER_MS)
#define LONGEST_SPREAD (500 * NS_PER_MS)
/* A thread that waits again this soon has done no work, and has only rechecked its condition. */
#define AGAIN_WITHIN (500 * NS_PER_US)
#define SCOPE_DEPTH 65536

/*
 * A waker's stamp is one word: the time in units of 1024 ns, a tag of the object, a bit that says
 * that it woke every waiter and none has come since, and the thread.
 */
#define STAMP_COUNT 1024
#define STAMP_THREAD_BITS 22
#define STAMP_ALL_AWAKE (1ULL << STAMP_THREAD_BITS)
#define STAMP_TAG_SHIFT (STAMP_THREAD_BITS + 1)
#define STAMP_TAG_BITS 11
#define STAMP_TIME_SHIFT (STAMP_TAG_SHIFT + STAMP_TAG_BITS)
#define STAMP_UNIT_BITS 10
/*
 * A thread that began to wait during a broadcast may have missed it and still be asleep. So
 * STAMP_ALL_AWAKE is trusted only for this long.
 */
#define ALL_AWAKE_LIFE (50 * NS_PER_MS)
#define BITS(count) ((1U << (count)) - 1)

static uint64_t stamps[STAMP_COUNT];

static HOOK_TLS struct {
	uint32_t id;
	struct wait_scope scope;
	int64_t next_record; /* when the rate limit will allow a whole burst again */
	int64_t summed, summed_since;
	uintptr_t last_object;
	int64_t last_return;
} self;

void wait_forget_thread(void)
{
	self.id = 0;
	self.summed = 0;
}

/* Zero in the child of a vfork(), which would leave its own id in its parent's thread. */
static uint32_t thread_id(void)
{
	if (unlikely(!self.id) && (uint32_t)getpid() == wait_table->pid)
		self.id = syscall(SYS_gettid);
	return self.id;
}

static uint32_t stamp_tag(uint32_t hash)
{
	return hash >> (32 - STAMP_TAG_BITS);
}

/* How long ago @stamp was made for the object with @hash, or INT64_MAX if it is another's. */
static int64_t stamp_age(uint64_t stamp, uint32_t hash, int64_t now)
{
	uint64_t units = ((now >> STAMP_UNIT_BITS) - (stamp >> STAMP_TIME_SHIFT)) &
			 BITS(64 - STAMP_TIME_SHIFT);

	if ((stamp >> STAMP_TAG_SHIFT & BITS(STAMP_TAG_BITS)) != stamp_tag(hash))
		return INT64_MAX;
	return (int64_t)(units << STAMP_UNIT_BITS);
}

/*
 * Threads that share a condition often signal it again as soon as a broadcast has woken them. The
 * others are awake by then, and only waiting to run, so the thread that broadcast stays on record
 * as their waker.
 */
void wait_note_waker(const void *object, bool wakes_all)
{
	uint32_t hash = hash_u64((uintptr_t)object);
	uint64_t *stamp = &stamps[hash % STAMP_COUNT], old = load_relaxed(stamp);
	int64_t now = monotonic_read();

	if (old & STAMP_ALL_AWAKE && stamp_age(old, hash, now) < ALL_AWAKE_LIFE)
		return;
	store_relaxed(stamp, (uint64_t)(now >> STAMP_UNIT_BITS) << STAMP_TIME_SHIFT |
				     (uint64_t)stamp_tag(hash) << STAMP_TAG_SHIFT |
				     (wakes_all ? STAMP_ALL_AWAKE : 0) | thread_id());
}

static void waker_expect(const struct wait *wait)
{
	uint64_t *stamp = &stamps[hash_u64(wait->object) % STAMP_COUNT];

	if (load_relaxed(stamp) & STAMP_ALL_AWAKE)
		__atomic_fetch_and(stamp, ~STAMP_ALL_AWAKE, __ATOMIC_RELAXED);
}

/*
 * Sets @wait's waker, and gives the time of the wake-up, or @now if there was none. Any time after
 * that was spent waiting for a CPU, and is not part of this wait.
 */
static int64_t waker_find(struct wait *wait, int64_t now)
{
	uint32_t hash = hash_u64(wait->object);
	uint64_t stamp = load_relaxed(&stamps[hash % STAMP_COUNT]);
	int64_t age = stamp_age(stamp, hash, now);
	uint32_t thread = stamp & BITS(STAMP_THREAD_BITS);

	if (age > now - wait->since || !thread || thread == wait->thread)
		return now;
	wait->waker = thread;
	return now - age;
}

void wait_scope_enter(struct wait_scope *outer, enum wait_reason reason)
{
	*outer = self.scope;
	self.scope = (struct wait_scope){ outer, reason };
}

void wait_scope_leave(const struct wait_scope *outer)
{
	self.scope = *outer;
}

static enum wait_reason scope_around(const struct wait *wait)
{
	return (uintptr_t)self.scope.at - (uintptr_t)wait < SCOPE_DEPTH ? self.scope.reason : 0;
}

bool wait_start(struct wait *wait)
{
	struct wait_table *table = wait_table;
	uint32_t lease = load_relaxed(&table->lease);
	struct wait_slot *slot;

	wait->since = monotonic_read();
	if (unlikely(wait->since > lease * NS_PER_S)) {
		compare_swap(&table->lease, &lease, 0);
		return false;
	}
	wait->thread = thread_id();
	if (unlikely(!wait->thread))
		return false;
	if (wait->object && !wait->inspect)
		waker_expect(wait);
	slot = &table->slots[wait->thread % WAIT_SLOTS];
	store_relaxed(&slot->thread, wait->thread);
	store_relaxed(&slot->holder, wait->waker);
	store_relaxed(&slot->fd, wait->inspect ? (int32_t)wait->object : -1);
	store_relaxed(&slot->object, wait->inspect ? 0 : (uint32_t)wait->object);
	store_relaxed(&slot->reason, wait->reason);
	store_relaxed(&slot->flags, wait->flags);
	store_relaxed(&slot->scope, scope_around(wait));
	store_release(&slot->since, wait->since);
	return true;
}

static void record_write(const struct wait *wait, int64_t end, int64_t length, int64_t spread)
{
	struct wait_table *table = wait_table;
	uint32_t number = __atomic_fetch_add(&table->head, 1, __ATOMIC_RELAXED);
	struct wait_record *record = &table->records[number % WAIT_RECORDS];

	store_relaxed(&record->number, 0);
	/* Pairs with the fence after the recorder's copy. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	record->thread = wait->thread;
	record->end = end;
	record->length = length;
	record->spread = spread;
	record->waker = wait->waker;
	record->peer = wait->peer;
	record->reason = wait_reason_within(scope_around(wait), wait->reason);
	record->flags = wait->flags;
	store_release(&record->number, number + 1);
}

static bool record_is_allowed(int64_t now)
{
	if (self.next_record - now > RECORD_BURST * RECORD_PERIOD)
		return false;
	self.next_record = MAX(self.next_record, now) + RECORD_PERIOD;
	return true;
}

/*
 * Adds a short wait to the thread's sum, and gives true when the sum is due for a record. That
 * record gets the reason and the waker of the wait that crossed the threshold. A longer wait is
 * more likely to be that one, so on average each reason and waker gets its true share of the time.
 * The threshold varies, or a regular loop would always cross it at the same wait.
 */
static bool sum_add(int64_t since, int64_t length)
{
	if (!self.summed)
		self.summed_since = since;
	self.summed += length;
	return self.summed >= SUM_QUANTUM / 2 + hash_u64(self.summed_since) % SUM_QUANTUM;
}

void wait_end(struct wait *wait)
{
	int64_t now = monotonic_read(), end = now, length, spread = 0;
	int saved_errno;

	store_relaxed(&wait_table->slots[wait->thread % WAIT_SLOTS].since, 0);
	/* A signal handler may have forked, and a recursive lock is held by its own thread. */
	if (now - wait->since < SHORTEST_WAIT || wait->thread != self.id || wait->waker == self.id)
		return;
	if (wait->object && wait->object == self.last_object &&
	    wait->since - self.last_return < AGAIN_WITHIN)
		wait->flags |= WAIT_AGAIN;
	self.last_object = wait->object;
	self.last_return = now;
	if (wait->object && !wait->inspect && !(wait->flags & WAIT_TIMED_OUT))
		end = waker_find(wait, now);
	length = end - wait->since;
	if (length < LONG_WAIT && !record_is_allowed(now)) {
		if (!sum_add(wait->since, length))
			return;
		length = self.summed;
		spread = MAX(MIN(end - self.summed_since, LONGEST_SPREAD), length);
		self.summed = 0;
	}
	saved_errno = errno;
	if (!wait->inspect || wait->inspect(wait))
		record_write(wait, end, length, spread);
	errno = saved_errno;
}
