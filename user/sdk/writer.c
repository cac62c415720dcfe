// SPDX-License-Identifier: MIT
/*
 * The path of an event into this thread's chunk.
 *
 * A signal handler may interrupt a call and make one of its own. So a thread has a writer for each
 * depth of nesting, and raises its depth before it touches one. Only the compiler can reorder
 * that, as the handler runs on the same thread.
 *
 * Why emit() is right on a weakly ordered CPU:
 *
 * - A record is written with plain stores, which on 32-bit ARM tear its 64-bit fields. Nobody reads
 *   it until chunk.count covers it. That store is a release (stlr on arm64, dmb ish and str on
 *   32-bit ARM), and pairs with the acquire in the recorder's loan_update(). It is the only barrier
 *   that a begin pays for.
 * - The recorder has finished reading a chunk before it releases pool.returned. That pairs with the
 *   acquire in pool_take(), so our stores cannot overtake its loads.
 * - The gate is read relaxed, since nothing that it guards is used here: the chunk is ours whoever
 *   records. It can be stale by one call, which matters only if the next recorder has attached
 *   within that call, and has chosen the other clock.
 * - A begin is stamped before its frame reaches another thread. The stamp is stored, and the
 *   release by which the program hands the frame on waits for that store.
 * - An end is stamped after its frame has arrived. Reading the counter is no memory access, so the
 *   program's acquire does not hold it back; counter_fence() does. On ARM the isb restarts all
 *   that follows the branch by which the thread found its frame. Where clock_gettime() is used in
 *   place of the counter, it has that isb inside.
 * - An end needs no fence if this thread stamped its begin, since one thread's reads of the counter
 *   keep their order. So on 64 bits, only a frame that changes threads pays for one.
 */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <stagetrace.h>

#include "sdk/counter.h"
#include "sdk/private.h"
#include "sdk/producer.h"

#define MAX_DEPTH 4
/*
 * No gate has an epoch of zero, and the last epoch takes two billion recorders. A stray write could
 * still put this into the gate, and must not make us read a counter that may be missing.
 */
#define NO_GATE (COUNTER_OPTIONAL ? ~GATE_COUNTER : GATE_COUNTER)
/* A thread takes its chunks in runs while it fills POOL_RUN of them within this many ns. */
#define FLOOD_TIME 4000000

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* See frame_mark(). On 32 bits, a mark would cost more than the fence that it saves. */
#define HAS_MARKS COUNTER_PRESENT
/* Threads past this many share the tables of begins, and take a fence more often. */
#define BEGUN_TABLES 32
#define BEGUN_BITS 8

/*
 * A thread's state. Members that the fast path loads together are adjacent, so that they can be
 * loaded in pairs.
 */
struct writer {
	const uint32_t *gate_word; /* a copy of producer_gate */
	/* Zero until the first end that does not directly follow its begin. See frame_mark(). */
	uint64_t multiplier;
	uint32_t gate; /* the one for which the fast path is right, or NO_GATE */
	uint32_t depth;
	/*
	 * The place for the next record, by depth. Chunks are aligned to their size, so a pointer
	 * with that alignment means that the chunk is full, or that there is none.
	 */
	struct record *next[MAX_DEPTH];
	uint64_t *begun;
	ptrdiff_t ahead; /* from the chunk of depth zero to the next in its run, or zero */
	struct chunk_run *run; /* only for that depth; or NULL */
	int64_t run_time; /* when it last began POOL_RUN chunks */
	uint32_t sequences[MAX_DEPTH];
	uint32_t id;
	uint8_t links; /* counts the calls of stagetrace_link(), with wrapping */
	/*
	 * A signal handler has forked, so the interrupted call may have pointed @next back into the
	 * parent's region.
	 */
	bool forked;
};

static const uint32_t no_region;
static __thread struct writer thread TLS_MODEL = { .gate_word = &no_region, .gate = NO_GATE };

/*
 * These tables are not thread-local, since a library that is loaded with dlopen() gets very little
 * thread-local storage.
 */
static uint64_t begun_tables[HAS_MARKS ? BEGUN_TABLES : 0][1 << BEGUN_BITS];

static pthread_key_t exit_key;
static bool has_exit_key;

static inline uintptr_t record_offset(const struct record *record)
{
	return (uintptr_t)record % sizeof(struct chunk);
}

static inline struct chunk *record_chunk(struct record *record)
{
	return (struct chunk *)((char *)record - record_offset(record));
}

/* The count that @record's chunk has once @record has been written; zero past the chunk's end. */
static inline uint32_t record_number(const struct record *record)
{
	return record_offset(record) / sizeof(*record);
}

/* The call that a fork interrupted has since gone on in a chunk that nobody reads. */
static void writers_forget_parent(void)
{
	if (!thread.forked)
		return;
	thread.forked = false;
	memset(thread.next, 0, sizeof(thread.next));
	thread.run = NULL;
}

static void thread_exit(void *unused)
{
	thread.depth = MAX_DEPTH;
	signal_fence();
	writers_forget_parent();
	for (struct record **next = thread.next; next < thread.next + MAX_DEPTH; next++) {
		if (record_offset(*next))
			store_release(&record_chunk(*next)->count,
				      (record_number(*next) - 1) | CHUNK_CLOSED);
		*next = NULL;
	}
	stagetrace__run_close(thread.run);
	thread.run = NULL;
	stagetrace__meter_close(false);
	/* A later destructor may emit too, and then asks for this one again. */
	thread.id = 0;
	signal_fence();
	thread.depth = 0;
}

static uint32_t thread_id(void)
{
	if (!thread.id) {
		thread.id = syscall(SYS_gettid);
		if (has_exit_key)
			pthread_setspecific(exit_key, &thread);
	}
	return thread.id;
}

void stagetrace__writer_setup(void)
{
	has_exit_key = !pthread_key_create(&exit_key, thread_exit);
}

bool stagetrace__writer_forget(void)
{
	thread.id = 0;
	stagetrace__meter_close(true);
	memset(thread.next, 0, sizeof(thread.next));
	thread.run = NULL;
	thread.gate_word = &no_region;
	thread.gate = NO_GATE;
	thread.forked = thread.depth;
	return thread.forked;
}

static inline void record_commit(struct record *record, uint32_t number, struct record **next)
{
	store_release(&record_chunk(record)->count, number);
	*next = record + 1;
}

static struct chunk *chunk_take(void)
{
	return stagetrace__region_check() ? stagetrace__region_take() : NULL;
}

/*
 * Take several chunks at once while this thread's event rate is very high. With two such threads,
 * the cache line of the pool's counters would otherwise move between CPUs for every chunk.
 */
static struct chunk_run *run_renew(struct chunk_run *run)
{
	int64_t before = thread.run_time;

	thread.run_time = monotonic_read();
	if (thread.run_time - before > FLOOD_TIME || !stagetrace__region_check()) {
		stagetrace__run_close(run);
		return NULL;
	}
	run = run ?: stagetrace__run_open();
	if (run)
		stagetrace__run_fill(run);
	if (!run || run->left)
		return run;
	stagetrace__run_close(run);
	return NULL;
}

static struct chunk *run_take(void)
{
	struct chunk_run *run = thread.run;
	uint32_t left;

	if (run && run->gate != load_relaxed(producer_gate)) {
		stagetrace__run_close(run);
		run = thread.run = NULL;
	}
	if (run ? !run->left : !(thread.sequences[0] % POOL_RUN))
		run = thread.run = run_renew(run);
	thread.ahead = 0;
	left = run ? run->left : 0;
	if (!left)
		return chunk_take();
	run->left = --left;
	if (left)
		thread.ahead = (char *)run->chunks[left - 1] - (char *)run->chunks[left];
	return run->chunks[left];
}

/* Gives the first record of a new chunk, or NULL. */
static __attribute__((noinline)) struct record *writer_refill(uint32_t depth)
{
	int saved_errno = errno;
	struct chunk *chunk = depth ? chunk_take() : run_take();

	if (chunk) {
		chunk->thread = thread_id();
		chunk->depth = depth;
		chunk->sequence = thread.sequences[depth]++;
	}
	errno = saved_errno;
	return chunk ? chunk->records : NULL;
}

static void loss_count(struct region *region, uint32_t tag)
{
	int64_t none = 0;

	if (!record_weight(tag))
		return;
	fetch_add(&region->lost.count, record_weight(tag));
	if (!__atomic_load_n(&region->lost.since, __ATOMIC_SEQ_CST))
		compare_swap(&region->lost.since, &none, monotonic_read());
}

static int64_t stamp(uint32_t gate)
{
	if (!(gate & GATE_COUNTER) || !counter_is_readable())
		return monotonic_read();
	counter_fence();
	return counter_read();
}

static bool cycles_are_wanted(void)
{
	const struct region *region = stagetrace__region;

	return region && load_relaxed(&region->contact.cycles);
}

/*
 * The recorder wants nothing but the time, by a clock that the fast path reads. The gate alone is
 * no proof of a counter, since a stray write can change it.
 */
static inline bool gate_is_plain(uint32_t gate)
{
	if (gate & GATE_COUNTER)
		return counter_is_readable();
	return !COUNTER_PRESENT && !cycles_are_wanted();
}

static inline __attribute__((always_inline)) bool record_store(struct record record, uint32_t gate)
{
	uint32_t depth = thread.depth;
	struct record *place = NULL;

	thread.depth = depth + 1;
	signal_fence();
	if (!depth) {
		writers_forget_parent();
		thread.gate_word = producer_gate;
		thread.gate = gate_is_plain(gate) ? gate : NO_GATE;
	}
	if (depth < MAX_DEPTH) {
		place = thread.next[depth];
		if (!record_offset(place))
			place = writer_refill(depth);
	}
	if (place) {
		if (RECORD_KIND(record.tag) != RECORD_SPAN)
			record.time = stamp(gate);
		*place = record;
		record_commit(place, record_number(place), &thread.next[depth]);
	} else if (stagetrace__region) {
		loss_count(stagetrace__region, record.tag);
	}
	signal_fence();
	thread.depth = depth;
	return place;
}

static inline bool record_keep(struct region *region, struct record record, uint32_t gate)
{
	uint32_t index = load_relaxed(&region->kept_count);
	struct region_kept *kept;

	do {
		if (index >= REGION_KEPT) {
			store_relaxed(&region->kept_missed, 1);
			return false;
		}
	} while (!compare_swap(&region->kept_count, &index, index + 1));
	if (RECORD_KIND(record.tag) != RECORD_SPAN)
		record.time = monotonic_read();
	kept = &region->kept[index];
	kept->gate = gate;
	kept->thread = thread_id();
	kept->record = record;
	store_release(&kept->ready, 1);
	return true;
}

static __attribute__((noinline)) void emit_slowly(uint32_t stage, uint32_t stream, int64_t key,
						  int64_t begin, int64_t end, uint8_t kind)
{
	uint32_t gate = load_acquire(producer_gate);
	uint32_t index = stage & ~(STAGETRACE_KEPT_ | HANDLE_FENCED);
	struct record record = { .time = end,
				 .key = key,
				 .arg = begin,
				 .stream = stream,
				 .tag = RECORD_TAG(kind, 0, index < REGION_STAGES ? index : 0) };
	bool metered = gate && kind <= RECORD_END && cycles_are_wanted();

	if (metered) {
		/* So that thread_exit() closes the meter. */
		thread_id();
		stagetrace__meter_stamp(&record, gate);
	}
	/*
	 * A load-phase record is stamped and stored only once. It then has the same time for every
	 * recorder, so that a reader recognizes repeats and counts it once.
	 */
	if (stage & STAGETRACE_KEPT_ && index < REGION_STAGES && stagetrace__region &&
	    record_keep(stagetrace__region, record, metered ? gate : 0) && !metered)
		return;
	if (gate)
		record_store(record, gate);
}

/*
 * The address of this thread's writer. Computing it takes several instructions, and the empty asm
 * keeps the compiler from repeating them after each barrier.
 */
static inline struct writer *writer_get(void)
{
	struct writer *self = &thread;

	__asm__("" : "+r"(self));
	return self;
}

/* The place for a record on the fast path. */
struct slot {
	struct record *record;
	uint32_t number; /* record_number() */
	bool by_clock; /* the CPU may have no counter, so it must not be read */
};

/*
 * The fast path: fills in @slot, and slot_close() must follow. Gives false if the slow path is
 * needed, which a @refusal other than zero forces.
 */
static inline bool slot_open(struct writer *self, uint32_t refusal, struct slot *slot)
{
	uint32_t gate = load_relaxed(self->gate_word);

	if (unlikely((gate ^ self->gate) | self->depth | refusal))
		return false;
	self->depth = 1;
	signal_fence();
	slot->by_clock = !COUNTER_TYPE || (COUNTER_OPTIONAL && !(gate & GATE_COUNTER));
	slot->record = self->next[0];
	slot->number = record_number(slot->record);
	/* The compiler would test the pointer's bits instead, with one more instruction. */
	__asm__("" : "+r"(slot->number));
	if (unlikely(!slot->number)) {
		self->depth = 0;
		return false;
	}
	return true;
}

/* The key is stored here, since arm64 stores it and the time in one instruction. */
static inline void slot_close(struct writer *self, struct slot slot, int64_t key)
{
	struct record *record = slot.record;

#ifdef __x86_64__
	/*
	 * The next chunk is in another CPU's cache. Prefetch it for writing: the compiler's
	 * prefetch would only get a shared copy of the line.
	 */
	__asm__ volatile("prefetchw (%0,%1)" : : "r"(record), "r"(self->ahead));
#endif
	if (slot.by_clock) {
		record->key = key;
		record->time = monotonic_read();
	} else {
		record->time = counter_read();
		record->key = key;
	}
	record_commit(record, slot.number, &self->next[0]);
	signal_fence();
	self->depth = 0;
}

/* The stream and the tag of a record, which on 64 bits are stored and compared as one word. */
static inline uint64_t label_of(uint32_t stream, uint32_t tag)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? (uint64_t)tag << 32 | stream :
							   (uint64_t)stream << 32 | tag;
}

/* Before a chunk's first record lies its header, which has zeroes where a label would be. */
static inline bool follows_begin(const struct record *record, uint64_t label, int64_t key)
{
	return (record[-1].key == key) & (record[-1].label == label);
}

/*
 * A mark is a hash of a frame, with a multiplier that differs between threads. A thread stores the
 * marks of its latest begins, so that it can tell at an end whether it stamped the begin itself and
 * needs no fence. If a mark has been overwritten, the only cost is a fence.
 */
static inline uint64_t frame_mark(uint64_t multiplier, uint64_t label, int64_t key)
{
	return ((uint64_t)key * multiplier + label) * multiplier;
}

static inline uint64_t *begun_place(const struct writer *self, uint64_t mark)
{
	return &self->begun[mark >> (64 - BEGUN_BITS)];
}

/* Whether this thread has the mark, which it then forgets. */
static inline bool begun_take(const struct writer *self, uint64_t mark)
{
	if (load_relaxed(begun_place(self, mark)) != mark)
		return false;
	store_relaxed(begun_place(self, mark), 0);
	return true;
}

static void begun_start(struct writer *self)
{
	static uint32_t threads;
	uint64_t number = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);

	self->begun = begun_tables[number % BEGUN_TABLES];
	number = (number + 1) * 0x9e3779b97f4a7c15ULL;
	self->multiplier = (number ^ number >> 29) | 1;
}

static __attribute__((noinline)) void slot_close_fenced(struct writer *self, struct record *record,
							int64_t key)
{
	if (HAS_MARKS && !self->multiplier)
		begun_start(self);
	counter_fence();
	slot_close(self, (struct slot){ record, record_number(record), false }, key);
}

static inline __attribute__((always_inline)) void emit(uint32_t stage, uint32_t stream, int64_t key,
						       uint8_t kind)
{
	const uint64_t begin = label_of(stream, RECORD_TAG(RECORD_BEGIN, 0, stage));
	struct writer *self = writer_get();
	const uint64_t multiplier = HAS_MARKS ? self->multiplier : 0;
	bool is_own = kind == RECORD_BEGIN;
	struct slot slot;

	if (unlikely(!slot_open(self, stage / REGION_STAGES, &slot))) {
		emit_slowly(stage, stream, key, 0, 0, kind);
		return;
	}
	slot.record->label = begin | label_of(0, kind);
	if (multiplier) {
		uint64_t mark = frame_mark(multiplier, begin, key);

		if (kind == RECORD_BEGIN)
			store_relaxed(begun_place(self, mark), mark);
		else
			is_own = begun_take(self, mark);
	}
	if (is_own || slot.by_clock || likely(follows_begin(slot.record, begin, key)))
		slot_close(self, slot, key);
	else
		slot_close_fenced(self, slot.record, key);
}

void(stagetrace_begin)(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame)
{
	emit(stage, stream, frame, RECORD_BEGIN);
}

void(stagetrace_end)(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame)
{
	emit(stage, stream, frame, RECORD_END);
}

void(stagetrace_drop)(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame)
{
	emit(stage, stream, frame, RECORD_DROP);
}

void(stagetrace_span)(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame,
		      int64_t begin_ns, int64_t end_ns)
{
	emit_slowly(stage, stream, frame, begin_ns, end_ns, RECORD_SPAN);
}

/*
 * The parent and the child share a token. Without it, a child whose parent's record was lost would
 * be joined to the parent of the previous link.
 */
void(stagetrace_link)(stagetrace_stream_t parent_stream, int64_t parent_frame,
		      stagetrace_stream_t child_stream, int64_t child_frame)
{
	uint8_t token = ++thread.links;

	producer_emit(RECORD_PARENT, 0, 0, parent_stream, token, parent_frame);
	producer_emit(RECORD_CHILD, 0, 0, child_stream, token, child_frame);
}

static __attribute__((noinline)) bool raw_store(struct record record)
{
	uint32_t gate = load_acquire(producer_gate);

	return gate && record_store(record, gate);
}

bool producer_emit_unfenced(uint8_t kind, uint8_t flags, uint16_t small, uint32_t id, uint32_t arg,
			    int64_t key)
{
	struct writer *self = writer_get();
	struct slot slot;

	if (unlikely(!slot_open(self, 0, &slot)))
		return raw_store((struct record){ .key = key,
						  .arg = arg,
						  .stream = id,
						  .tag = RECORD_TAG(kind, flags, small) });
	slot.record->arg = arg;
	slot.record->label = label_of(id, RECORD_TAG(kind, flags, small));
	slot_close(self, slot, key);
	return true;
}

bool producer_emit(uint8_t kind, uint8_t flags, uint16_t small, uint32_t id, uint32_t arg,
		   int64_t key)
{
	counter_fence();
	return producer_emit_unfenced(kind, flags, small, id, arg, key);
}
