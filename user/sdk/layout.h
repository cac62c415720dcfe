/* SPDX-License-Identifier: MIT */
/*
 * The region: the sealed memfd that one copy of the library shares with a recorder.
 * It is a struct region followed by a pool of chunks, and is the same on 32 and 64 bits.
 *
 * Chunks. A thread takes a chunk from the ring of returned ones or, only if that is empty, a
 * fresh one, so that memory follows the event rate. It alone fills the chunk. The recorder reads
 * chunks while they fill, and returns each once it is full or closed. The pool outlives
 * recorders: a thread may be in the middle of a record when one goes and the next comes.
 *
 *	word			written by		release pairs with
 *	chunk.count		the chunk's thread	the recorder, before it reads records
 *	pool.returned		the recorder		a thread, before it reads the ring
 *	pool.alarm		the recorder, to set it	a thread, before it reads alarm_at
 *	pool.taken, .fresh	threads, by CAS		the recorder, to learn which chunks are out
 *	gate			the recorder		a thread, before it reads the contact
 *	stage.ready		whoever added it	the recorder, before it reads the names
 *	edges[]			threads, by CAS		the recorder, before it reads those stages
 *	stream.state		threads, by CAS		whoever reads the name, before and after
 *	kept.ready		whoever added it	the recorder, before it reads the record
 *
 * The library also writes the gate: it opens it when it hands the region to the recorder that
 * launched it, and shuts it when it finds that its recorder has died.
 *
 * Runs. With pool.allows_runs, a few threads with very high event rates may each take several
 * chunks at once. They still fill one before they start the next.
 *
 * The alarm. A recorder that is about to sleep long sets pool.alarm, a futex. The thread whose new
 * chunk brings pool.taken + pool.fresh to pool.alarm_at or past it clears that word, and wakes it.
 *
 * Locks. Each side holds an open file description lock on a byte of its own, which the kernel
 * drops when that side is gone. A mapping holds the description too, so the library's lock lasts
 * until exit or exec even if the program closes the descriptor.
 */
#ifndef SDK_LAYOUT_H
#define SDK_LAYOUT_H

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define REGION_NAME "stagetrace"
#define REGION_MAGIC 0x52475453U
#define REGION_VERSION 1

#define REGION_STAGES 4096
#define REGION_STREAMS 16384
#define REGION_KEPT 4096
#define REGION_EDGES 4096
#define REGION_CHUNKS 131072
#define REGION_NAME_SIZE 256

#define load_relaxed(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define load_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define store_relaxed(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define store_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define fetch_add(word, value) __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST)
/* On failure, *@expected becomes what the word holds. */
#define compare_swap(word, expected, value)                                         \
	__atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_ACQUIRE)

/* The same numbers as enum event_kind. */
enum record_kind {
	RECORD_BEGIN,
	RECORD_END,
	RECORD_DROP,
	RECORD_SPAN,
	RECORD_CLOSE,
	RECORD_PARENT = 21,
	RECORD_CHILD,
};

/* The same numbers as enum event_flag. */
enum record_flag {
	RECORD_CYCLES = 1 << 2,
	RECORD_USER_CYCLES = 1 << 3,
};

struct record {
	int64_t time; /* by the gate's clock; a span's end is always CLOCK_MONOTONIC */
	int64_t key;
	int64_t arg; /* a span's begin, the thread's cycles, or the token of a link */
	union {
		struct {
			uint32_t stream; /* a handle */
			uint32_t tag; /* RECORD_TAG() */
		};
		uint64_t label; /* both at once */
	};
};

#define RECORD_TAG(kind, flags, stage) ((kind) | (uint32_t)(flags) << 8 | (uint32_t)(stage) << 16)
#define RECORD_KIND(tag) ((uint8_t)(tag))
#define RECORD_FLAGS(tag) ((uint8_t)((tag) >> 8))
#define RECORD_STAGE(tag) ((tag) >> 16)

/* What a record adds to the count of lost events. */
static inline uint32_t record_weight(uint32_t tag)
{
	return RECORD_KIND(tag) == RECORD_SPAN ? 2 : RECORD_KIND(tag) != RECORD_CLOSE;
}

#define POOL_RUN 16 /* chunks */
#define POOL_MAX_RUNS 16

#define CHUNK_RECORDS 63
#define CHUNK_CLOSED 0x80000000U /* in the count: the thread has gone */

struct chunk {
	uint32_t count;
	uint32_t thread;
	uint32_t depth; /* how many calls of this thread a signal had interrupted */
	uint32_t sequence; /* counts the chunks of this thread and depth */
	uint32_t padding[4];
	struct record records[CHUNK_RECORDS];
};

/*
 * The gate is the word that says whether anyone records. It is zero while nobody does. Otherwise it
 * holds this bit and an epoch, which goes up with each new recorder.
 */
#define GATE_COUNTER 1U /* stamp with the raw counter, not with CLOCK_MONOTONIC */

/* How to reach a recorder, and what it wants. A launched command finds it in CONTACT_VARIABLE. */
struct contact {
	uint64_t address; /* names an abstract socket; zero if there is no recorder */
	uint64_t token; /* anyone can find the socket, but only traced programs know this */
	uint32_t user;
	uint32_t chunk_limit;
	uint32_t counter; /* the COUNTER_TYPE that it can convert, or zero */
	uint32_t cycles; /* begins and ends are to carry CPU cycles; only without @counter */
};

#define CONTACT_VARIABLE "STAGETRACE_RECORDER"
#define CONTACT_FORMAT "%" PRIx64 ":%" PRIx64 ":%" PRIx32 ":%" PRIx32 ":%" PRIx32 ":%" PRIx32

/* The one message on a connection to that socket. The memfd comes with it, unless @error is set. */
struct greeting {
	uint64_t token;
	uint32_t error; /* an errno */
	uint32_t padding;
};

#define STAGE_NO_MODULE 0x80000000U /* beside the STAGETRACE_ flags */

/* A stage's handle is its index, which is never zero, and flags above the low 16 bits. */
struct region_stage {
	uint32_t ready;
	uint32_t flags;
	char pipeline[REGION_NAME_SIZE];
	char module[REGION_NAME_SIZE];
	char process[REGION_NAME_SIZE];
};

/*
 * A stream's handle has the index of its name's entry in the low bits, and above them a serial,
 * which goes up at each opening. An entry is given to another name only when the table is full, and
 * its serial then keeps counting. Index zero has no name: with a serial, it means that the table
 * had no room.
 */
#define STREAM_INDEX(handle) ((handle) % REGION_STREAMS)
#define STREAM_SERIAL(handle) ((handle)-STREAM_INDEX(handle))
#define STREAM_NEXT_SERIAL REGION_STREAMS
/*
 * An entry's state has the latest serial in the high bits, and the count of open handles in the low
 * bits. A count that reaches STREAM_PINNED stays there.
 */
#define STREAM_USERS(state) STREAM_INDEX(state)
#define STREAM_PINNED (REGION_STREAMS - 2)
#define STREAM_BUSY (REGION_STREAMS - 1) /* in place of the count, while the name is written */
#define STREAM_ANY_SERIAL 1

struct region_stream {
	uint32_t state;
	uint32_t first; /* this name's first serial; STREAM_ANY_SERIAL once they may wrap */
	uint32_t closed; /* a bit for each of the latest 32 serials */
	uint32_t padding;
	char name[REGION_NAME_SIZE];
};

/* Whether @handle was given out under the name that an entry has now. */
static inline bool stream_owns(uint32_t state, uint32_t first, uint32_t handle)
{
	return STREAM_USERS(state) != STREAM_BUSY &&
	       (first == STREAM_ANY_SERIAL ||
		STREAM_SERIAL(handle) - first <= STREAM_SERIAL(state) - first);
}

/*
 * A record of a load-phase stage, kept so that a recorder that attaches later still gets it. It is
 * stamped with CLOCK_MONOTONIC.
 */
struct region_kept {
	uint32_t ready;
	uint32_t gate; /* the recorder with this gate got the record through a chunk too */
	uint32_t thread;
	uint32_t padding;
	struct record record;
};

/* An edge is the indices of two stages. */
#define REGION_EDGE(from, to) ((from) << 16 | (to))
#define EDGE_FROM(edge) ((edge) >> 16)
#define EDGE_TO(edge) ((uint16_t)(edge))

/* The padding gives a cache line to each group of words that are written together. */
struct region {
	uint32_t magic;
	uint32_t version;
	uint32_t pid; /* in its own namespace */
	uint32_t counter; /* its COUNTER_TYPE, or zero if it cannot read that */
	uint32_t gate;
	uint32_t epoch; /* of the latest gate */
	struct contact contact;
	uint32_t has_alarm; /* the library heeds pool.alarm */
	uint32_t padding0;

	struct {
		uint32_t taken; /* free-running, like @returned */
		uint32_t fresh;
		uint32_t padding0[14];
		uint32_t returned;
		uint32_t alarm, alarm_at;
		uint32_t allows_runs;
		/*
		 * What @returned is about to become. Only a killed recorder's successor reads it.
		 */
		uint32_t returning;
		uint32_t padding1[11];
	} pool;

	/*
	 * A thread adds to @count and then sets @since, if it is zero. The recorder clears @since
	 * and then reads @count. So no loss is earlier than the time that is found with it.
	 */
	struct {
		uint64_t count;
		int64_t since; /* CLOCK_MONOTONIC */
		uint32_t padding[12];
	} lost;

	uint32_t stage_count; /* the highest index in use, and likewise @stream_count */
	uint32_t stream_count;
	uint32_t kept_count;
	uint32_t kept_missed;
	uint32_t padding1[12];

	uint32_t ring[REGION_CHUNKS];
	struct region_stage stages[REGION_STAGES];
	struct region_stream streams[REGION_STREAMS];
	struct region_kept kept[REGION_KEPT];
	/* Up to the first zero. A library that has no edges leaves this part of the file empty. */
	uint32_t edges[REGION_EDGES];
};

/* Where the chunks start: on a page boundary, whatever the page size. */
#define REGION_POOL_OFFSET ((size_t)8 << 20)

_Static_assert(sizeof(struct record) == 32 && sizeof(struct chunk) == 2048, "chunk layout");
_Static_assert(offsetof(struct region, contact) == 24 && offsetof(struct region, lost) == 192 &&
		       offsetof(struct region, ring) == 320 &&
		       offsetof(struct region, edges) == 8356160,
	       "region layout");
_Static_assert(sizeof(struct region) <= REGION_POOL_OFFSET, "the tables end before the pool");

static inline size_t region_size(uint32_t chunks)
{
	return REGION_POOL_OFFSET + chunks * sizeof(struct chunk);
}

static inline struct chunk *region_chunk(struct region *region, uint32_t index)
{
	return (struct chunk *)((char *)region + region_size(index));
}

/*
 * The stores are atomic, since threads that saw an earlier recorder's gate may be reading the
 * contact.
 */
static inline void region_set_contact(struct region *region, const struct contact *contact)
{
	store_relaxed(&region->contact.address, contact->address);
	store_relaxed(&region->contact.token, contact->token);
	store_relaxed(&region->contact.user, contact->user);
	store_relaxed(&region->contact.chunk_limit, contact->chunk_limit);
	store_relaxed(&region->contact.counter, contact->counter);
	store_relaxed(&region->contact.cycles, contact->cycles);
}

/* Start a new epoch, for the recorder in the contact. Gives the gate. */
static inline uint32_t region_open_gate(struct region *region, uint32_t counter)
{
	uint32_t epoch = load_relaxed(&region->epoch) % INT32_MAX + 1;
	uint32_t gate = epoch << 1 | (counter && counter == region->counter ? GATE_COUNTER : 0);

	store_relaxed(&region->epoch, epoch);
	store_release(&region->gate, gate);
	return gate;
}

/* FUTEX_WAIT while @word is one, or FUTEX_WAKE its one waiter. */
static inline void region_futex(uint32_t *word, int operation)
{
#ifdef SYS_futex
	syscall(SYS_futex, word, operation, 1, NULL, NULL, 0);
#else
	syscall(SYS_futex_time64, word, operation, 1, NULL, NULL, 0);
#endif
}

enum region_side {
	SIDE_LIBRARY,
	SIDE_RECORDER,
};

static inline bool region_lock(int fd, enum region_side side)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = side, .l_len = 1 };

	return !fcntl(fd, F_OFD_SETLK, &lock);
}

static inline bool region_is_locked(int fd, enum region_side side)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = side, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* Write @value as 16 digits, where printf() is not safe. */
static inline void hex_write(char *text, uint64_t value)
{
	for (int i = 15; i >= 0; i--, value >>= 4)
		text[i] = "0123456789abcdef"[value & 15];
}

/* Gives the length of the address. */
static inline socklen_t contact_address(const struct contact *contact, struct sockaddr_un *address)
{
	static const char prefix[] = "\0" REGION_NAME "-";

	address->sun_family = AF_UNIX;
	__builtin_memcpy(address->sun_path, prefix, sizeof(prefix) - 1);
	hex_write(address->sun_path + sizeof(prefix) - 1, load_relaxed(&contact->address));
	return offsetof(struct sockaddr_un, sun_path) + sizeof(prefix) - 1 + 16;
}

#endif
