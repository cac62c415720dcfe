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
 *   program's acquire does not hold it back; counter_fence() does. On arm64 the isb restarts all
 *   that follows the branch by which the thread found its frame. 32-bit ARM has no counter here,
 *   and clock_gettime() has that isb inside.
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

#define unlikely(condition) __builtin_expect(!!(condition), 0)

struct writer {
	struct chunk *chunk; /* no longer ours once @room is zero */
	uint32_t room;
	uint32_t sequence;
};

static __thread struct {
	uint32_t depth;
	uint32_t id;
	uint8_t links; /* counts them, with wrapping */
	struct writer writers[MAX_DEPTH];
} thread TLS_MODEL;

static pthread_key_t exit_key;
static bool has_exit_key;

static void thread_exit(void *unused)
{
	thread.depth = MAX_DEPTH;
	signal_fence();
	for (struct writer *writer = thread.writers; writer < thread.writers + MAX_DEPTH;
	     writer++) {
		if (writer->room)
			store_release(&writer->chunk->count,
				      (CHUNK_RECORDS - writer->room) | CHUNK_CLOSED);
		writer->room = 0;
	}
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
	memset(thread.writers, 0, sizeof(thread.writers));
	return thread.depth;
}

static inline void writer_commit(struct writer *writer, struct chunk *chunk, uint32_t room)
{
	store_release(&chunk->count, CHUNK_RECORDS + 1 - room);
	/* Not from @room: a fork in a signal handler may have zeroed it meanwhile. */
	writer->room -= writer->room != 0;
}

static __attribute__((noinline)) bool writer_refill(struct writer *writer)
{
	int saved_errno = errno;
	struct chunk *chunk = stagetrace__region_check() ? stagetrace__region_take() : NULL;

	if (chunk) {
		chunk->thread = thread_id();
		chunk->depth = writer - thread.writers;
		chunk->sequence = writer->sequence++;
		writer->chunk = chunk;
		writer->room = CHUNK_RECORDS;
	}
	errno = saved_errno;
	return chunk;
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
	if (!COUNTER_PRESENT || !(gate & GATE_COUNTER))
		return monotonic_read();
	counter_fence();
	return counter_read();
}

static inline __attribute__((always_inline)) bool record_store(struct record record, uint32_t gate)
{
	uint32_t depth = thread.depth;
	struct writer *writer = &thread.writers[depth];
	bool stored;

	thread.depth = depth + 1;
	signal_fence();
	stored = depth < MAX_DEPTH && (writer->room || writer_refill(writer));
	if (stored) {
		struct chunk *chunk = writer->chunk;
		uint32_t room = writer->room;

		if (RECORD_KIND(record.tag) != RECORD_SPAN)
			record.time = stamp(gate);
		if (room) {
			chunk->records[CHUNK_RECORDS - room] = record;
			writer_commit(writer, chunk, room);
		}
	} else if (stagetrace__region) {
		loss_count(stagetrace__region, record.tag);
	}
	signal_fence();
	thread.depth = depth;
	return stored;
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

static bool cycles_are_wanted(void)
{
	const struct region *region = stagetrace__region;

	return region && load_relaxed(&region->contact.cycles);
}

static __attribute__((noinline)) void emit_slowly(uint32_t stage, uint32_t stream, int64_t key,
						  int64_t begin, int64_t end, uint8_t kind)
{
	uint32_t gate = load_acquire(producer_gate);
	uint32_t index = stage & ~(STAGETRACE_KEPT_ | HANDLE_FENCED);
	struct record record = { end, key, begin, stream,
				 RECORD_TAG(kind, 0, index < REGION_STAGES ? index : 0) };
	bool metered = gate && kind <= RECORD_END && cycles_are_wanted();

	if (metered) {
		/* So that thread_exit() closes the meter. */
		thread_id();
		stagetrace__meter_stamp(&record, gate);
	}
	/* Stamped only once, a load has the same time for every recorder, and so counts once. */
	if (stage & STAGETRACE_KEPT_ && index < REGION_STAGES && stagetrace__region &&
	    record_keep(stagetrace__region, record, metered ? gate : 0) && !metered)
		return;
	if (gate)
		record_store(record, gate);
}

/*
 * An end must not be stamped before its begin. It cannot be if the begin is this thread's latest
 * record, and so the commonest case does without the fence.
 */
static inline bool follows_begin(const struct record *record, uint32_t room, uint32_t stage,
				 uint32_t stream, int64_t key)
{
	return room != CHUNK_RECORDS && record[-1].key == key && record[-1].stream == stream &&
	       record[-1].tag == RECORD_TAG(RECORD_BEGIN, 0, stage);
}

/* The recorder wants nothing but the time, by this architecture's best clock. */
static inline bool gate_is_plain(uint32_t gate)
{
	return COUNTER_PRESENT ? gate & GATE_COUNTER : gate && !cycles_are_wanted();
}

static inline __attribute__((always_inline)) void emit(uint32_t stage, uint32_t stream, int64_t key,
						       uint8_t kind)
{
	struct writer *writer = &thread.writers[0];
	struct record *record;
	struct chunk *chunk;
	uint32_t room;

	if (unlikely(!gate_is_plain(load_relaxed(producer_gate)) || stage >= REGION_STAGES ||
		     thread.depth))
		goto slowly;
	thread.depth = 1;
	signal_fence();
	chunk = writer->chunk;
	signal_fence();
	room = writer->room;
	if (unlikely(!room)) {
		thread.depth = 0;
		goto slowly;
	}
	record = &chunk->records[CHUNK_RECORDS - room];
	if (COUNTER_PRESENT && kind != RECORD_BEGIN &&
	    unlikely(!follows_begin(record, room, stage, stream, key)))
		counter_fence();
	record->key = key;
	record->stream = stream;
	record->tag = RECORD_TAG(kind, 0, stage);
	record->time = COUNTER_PRESENT ? counter_read() : monotonic_read();
	writer_commit(writer, chunk, room);
	signal_fence();
	thread.depth = 0;
	return;

slowly:
	emit_slowly(stage, stream, key, 0, 0, kind);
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

/* The token keeps a child whose parent's record was lost from taking that of the link before. */
void(stagetrace_link)(stagetrace_stream_t parent_stream, int64_t parent_frame,
		      stagetrace_stream_t child_stream, int64_t child_frame)
{
	uint8_t token = ++thread.links;

	producer_emit(RECORD_PARENT, 0, 0, parent_stream, token, parent_frame);
	producer_emit(RECORD_CHILD, 0, 0, child_stream, token, child_frame);
}

bool producer_emit(uint8_t kind, uint8_t flags, uint16_t small, uint32_t id, uint32_t arg,
		   int64_t key)
{
	struct record record = { 0, key, arg, id, RECORD_TAG(kind, flags, small) };
	uint32_t gate = load_acquire(producer_gate);

	return gate && record_store(record, gate);
}
