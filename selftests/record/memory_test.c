// SPDX-License-Identifier: MIT
/* The shared-memory source, attached to the test's own process. */
#include "kselftest_harness.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <stagetrace.h>

#include "model/clock.h"
#include "sdk/private.h"
#include "sdk/producer.h"
#include "source/memory/alarm.h"
#include "source/memory/memory_source.h"
#include "source/memory/pool.h"

/* These run in emulated guests too. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 180

#define MOST 100000
#define CLOCK_ERROR 20000

static struct names names;
static struct memory_source *memory;
static struct event events[MOST];
static size_t count, notes;

static void note(const char *text)
{
	notes++;
}

/* Whatever the region holds, what leaves the source must be fit to be trusted. */
static int collect(void *unused, const struct event *batch, size_t size)
{
	for (const struct event *event = batch; event < batch + size; event++) {
		if (llabs(event->time) > EVENT_TIME_LIMIT || event->arg < 0 ||
		    (event->kind > EVENT_GAP && event->kind < EVENT_RAW) ||
		    (event->kind < EVENT_CLOSE && event->stage >= names.stage_count) ||
		    (event->kind <= EVENT_CLOSE && event->stream >= names.stream_count))
			abort();
		events[count++ % MOST] = *event;
	}
	return 0;
}

static void attach(int64_t buffer)
{
	struct error error;

	if (memory_source_open(&memory, &names, buffer, note, &error) ||
	    memory_source_watch(memory, getpid(), 0, &error) || memory_source_start(memory, &error))
		abort();
}

static void pass(void)
{
	struct source *source = memory_source_base(memory);
	struct error error;

	if (source->read(source, &(struct event_sink){ collect, NULL }, false, &error))
		abort();
}

static void detach(void)
{
	memory_source_base(memory)->close(memory_source_base(memory));
}

static bool emit(int64_t key)
{
	return producer_emit(EVENT_RAW, 0, 0, 0, 0, key);
}

TEST(a_raw_record_passes_untouched)
{
	EXPECT_FALSE(producer_enabled() || emit(0));
	attach(MEMORY_DEFAULT_BUFFER);
	EXPECT_TRUE(producer_enabled() && producer_emit(0xfe, 0xa5, 0xfedc, 0xfffffffe, ~0U, -7));
	pass();
	ASSERT_EQ(1, count);
	EXPECT_EQ(0xfe, events[0].kind);
	EXPECT_EQ(0xa5, events[0].flags);
	EXPECT_EQ(0xfedc, events[0].stage);
	EXPECT_EQ(0xfffffffe, events[0].stream);
	EXPECT_EQ(0xffffffffLL, events[0].arg);
	EXPECT_EQ(-7, events[0].key);
	EXPECT_EQ(gettid(), events[0].thread);
}

TEST(a_stamp_lies_between_the_clock_reads_around_it)
{
	stagetrace_stage_t stage = stagetrace_stage("p", "m", "PROCESS", 0);

	attach(MEMORY_DEFAULT_BUFFER);
	/* An emulator is slow to run the clock's code for the first time. */
	pass();
	for (size_t i = 0; i < 200; i++) {
		int64_t before = clock_now(), after;

		stagetrace_begin(stage, 0, 0);
		after = clock_now();
		usleep(200);
		pass();
		ASSERT_EQ(i + 1, count);
		ASSERT_GE(events[i].time, before - CLOCK_ERROR);
		ASSERT_LE(events[i].time, after + CLOCK_ERROR);
	}
}

static bool calls_for_a_pass(int milliseconds)
{
	return poll(&(struct pollfd){ memory_source_base(memory)->fd, POLLIN }, 1, milliseconds);
}

/* False if it never gets there, as where perf events are forbidden. */
static bool let_fall_asleep(void)
{
	for (int tries = 0; tries < 100; tries++) {
		pass();
		if (memory_source_base(memory)->patience && !calls_for_a_pass(0))
			return true;
		usleep(100000);
	}
	return false;
}

TEST(a_long_sleep_is_ended_by_a_buffer_that_fills_and_by_a_new_process)
{
	const int chunks = 256;

	attach(chunks * sizeof(struct chunk));
	emit(0);
	memory_source_watch_descendants(memory, getpid());
	if (!let_fall_asleep())
		SKIP(return, "it needs perf events");
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < chunks / 8 * CHUNK_RECORDS; i++)
			ASSERT_TRUE(emit(i));
		EXPECT_FALSE(calls_for_a_pass(0));
		for (int i = 0; i < chunks / 4 * CHUNK_RECORDS; i++)
			ASSERT_TRUE(emit(i));
		EXPECT_TRUE(calls_for_a_pass(20000));
		ASSERT_TRUE(let_fall_asleep());
	}
	/* Without the library's handlers, so that the child does not report by itself. */
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		_exit(0);
	EXPECT_TRUE(calls_for_a_pass(20000));
	pass();
	EXPECT_EQ(0, memory_source_base(memory)->patience);
}

TEST(a_library_without_an_alarm_is_never_left_alone_for_long)
{
	struct pool pool = { .region = stagetrace__region };
	struct alarm *alarm = NULL;

	pool.region->has_alarm = 0;
	EXPECT_FALSE(alarm_set(&alarm, &pool, 1, epoll_create1(0)));
}

TEST(the_epoch_changes_with_the_recorder_and_in_a_forked_child)
{
	uint32_t first, second;
	int status;

	attach(MEMORY_DEFAULT_BUFFER);
	first = producer_epoch();
	detach();
	EXPECT_EQ(0, producer_epoch());
	attach(MEMORY_DEFAULT_BUFFER);
	second = producer_epoch();
	EXPECT_TRUE(first && second && first != second);
	if (!fork())
		_exit(producer_epoch() == second || !emit(42));
	wait(&status);
	EXPECT_EQ(0, status);
	pass();
	ASSERT_EQ(1, count);
	EXPECT_EQ(42, events[0].key);
}

TEST(a_gap_counts_and_brackets_what_a_full_buffer_refused)
{
	int64_t stored = 0, first_lost, last_lost;

	attach(4 * sizeof(struct chunk));
	while (emit(stored))
		stored++;
	first_lost = clock_now();
	EXPECT_EQ(4 * CHUNK_RECORDS, stored);
	usleep(2000);
	stagetrace_span(1, 0, 0, 0, 0);
	last_lost = clock_now();
	pass();
	ASSERT_EQ(stored + 1, count);
	EXPECT_EQ(EVENT_GAP, events[stored].kind);
	EXPECT_EQ(DOMAIN_MEMORY, events[stored].stream);
	EXPECT_EQ(3, events[stored].arg);
	EXPECT_LE(events[stored].time, first_lost);
	EXPECT_GE(events[stored].time, events[stored - 1].time - CLOCK_ERROR);
	EXPECT_GE(events[stored].key, last_lost);
	EXPECT_TRUE(emit(0));
}

static int64_t fill(void)
{
	int64_t stored = 0;

	while (emit(0))
		stored++;
	return stored;
}

TEST(a_smaller_buffer_holds_after_a_larger_one)
{
	attach(MEMORY_DEFAULT_BUFFER);
	for (int i = 0; i < 100 * CHUNK_RECORDS; i++)
		emit(i);
	pass();
	detach();
	attach(2 * sizeof(struct chunk));
	EXPECT_EQ(2 * CHUNK_RECORDS, fill());
}

/* Kill a recorder at a random moment, while it returns chunks or takes the pool over. */
static void recorder_churn_and_kill(int64_t buffer, unsigned int *seed)
{
	int ready[2];
	pid_t child;
	char byte;

	if (pipe(ready) || (child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) < 0)
		abort();
	while (!child) {
		struct pool pool = { .region = stagetrace__region,
				     .mapped = REGION_CHUNKS,
				     .limit = buffer / sizeof(struct chunk) };

		if (pool_reclaim(&pool) || (ready[1] >= 0 && close(ready[1])))
			_exit(1);
		ready[1] = -1;
		pool_release(&pool);
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		abort();
	close(ready[0]);
	usleep(rand_r(seed) % 200);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

TEST(recorders_that_are_killed_as_they_attach_leave_the_buffer_whole)
{
	const int chunks = 64;
	unsigned int seed = 1;

	attach(chunks * sizeof(struct chunk));
	fill();
	detach();
	for (int i = 0; i < 20; i++)
		recorder_churn_and_kill(chunks * sizeof(struct chunk), &seed);
	attach(chunks * sizeof(struct chunk));
	EXPECT_EQ(chunks * CHUNK_RECORDS, fill());
}

TEST(a_recorder_that_is_killed_as_it_returns_a_chunk_leaves_the_buffer_whole)
{
	attach(4 * sizeof(struct chunk));
	fill();
	pass();
	detach();
	/* Undo the last store of its last return. */
	stagetrace__region->pool.returned--;
	attach(4 * sizeof(struct chunk));
	EXPECT_EQ(4 * CHUNK_RECORDS, fill());
}

TEST(chunks_are_used_again_before_fresh_ones)
{
	attach(MEMORY_DEFAULT_BUFFER);
	for (int i = 0; i < 100000; i++) {
		emit(i);
		if (i % 100 == 0)
			pass();
	}
	EXPECT_LE(stagetrace__region->pool.fresh, 3);
}

#define THREADS 4
#define EACH 20000

static uint32_t finished;

static void *thread_run(void *index)
{
	for (int64_t i = 0; i < EACH; i++)
		while (!producer_emit(EVENT_RAW, 0, (uintptr_t)index, 0, 0, i))
			usleep(100);
	fetch_add(&finished, 1);
	return NULL;
}

static void expect_order_of_threads(struct __test_metadata *_metadata, int64_t buffer)
{
	int64_t next[THREADS] = { 0 }, latest[THREADS] = { 0 };
	pthread_t threads[THREADS];
	bool last = false;

	attach(buffer);
	for (uintptr_t i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, thread_run, (void *)i));
	while (!last) {
		last = load_acquire(&finished) == THREADS;
		count = 0;
		pass();
		for (const struct event *event = events; event < events + count; event++) {
			if (event->kind == EVENT_GAP)
				continue;
			ASSERT_EQ(next[event->stage]++, event->key);
			ASSERT_GE(event->time, latest[event->stage]);
			latest[event->stage] = event->time;
		}
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		EXPECT_EQ(EACH, next[i]);
	}
}

TEST(each_thread_keeps_its_order_while_a_small_pool_goes_round)
{
	expect_order_of_threads(_metadata, 32 * sizeof(struct chunk));
}

TEST(threads_that_take_runs_of_chunks_keep_their_order_and_leave_none_behind)
{
	const struct region *region = stagetrace__region;

	expect_order_of_threads(_metadata, MEMORY_DEFAULT_BUFFER);
	EXPECT_TRUE(region->pool.allows_runs);
	pass();
	EXPECT_EQ(region->pool.fresh, region->pool.returned - region->pool.taken);
}

TEST(a_stamp_that_steps_back_does_not_overtake_its_thread)
{
	attach(MEMORY_DEFAULT_BUFFER);
	usleep(2000);
	for (int i = 0; i <= CHUNK_RECORDS; i++)
		emit(i);
	region_chunk(stagetrace__region, 1)->records[0].time =
		region_chunk(stagetrace__region, 0)->records[0].time - 100;
	pass();
	ASSERT_EQ(CHUNK_RECORDS + 1, count);
	EXPECT_EQ(events[CHUNK_RECORDS - 1].time, events[CHUNK_RECORDS].time);
}

TEST(threads_of_different_pid_namespaces_stay_apart)
{
	int status = 0;

	attach(MEMORY_DEFAULT_BUFFER);
	for (int i = 0; i < 2 && !status; i++) {
		if (!fork()) {
			if (unshare(CLONE_NEWPID) && unshare(CLONE_NEWUSER | CLONE_NEWPID))
				_exit(1);
			if (!fork())
				emit(gettid());
			wait(NULL);
			_exit(0);
		}
		wait(&status);
	}
	if (status)
		SKIP(return, "no pid namespaces here");
	pass();
	ASSERT_EQ(2, count);
	EXPECT_TRUE(events[0].key == 1 && events[1].key == 1);
	EXPECT_NE(events[0].thread, events[1].thread);
}

TEST(only_a_sealed_region_with_the_right_token_is_taken)
{
	int fd = memfd_create(REGION_NAME, 0), ends[2];
	struct contact contact;

	attach(MEMORY_DEFAULT_BUFFER);
	contact = stagetrace__region->contact;
	ASSERT_EQ(0, pipe(ends) || ftruncate(fd, region_size(16)));
	ASSERT_EQ(256, write(fd, stagetrace__region, 256));
	ASSERT_TRUE(stagetrace__contact_greet(&contact, fd, 0));
	ASSERT_TRUE(stagetrace__contact_greet(&contact, ends[0], 0));
	contact.token++;
	ASSERT_TRUE(stagetrace__contact_greet(&contact, fd, 0));
	pass();
	EXPECT_EQ(2, notes);
	EXPECT_EQ(1, memory_source_status(memory).regions_seen);
}

/* Without root, a region that is mapped and not yet ready must not pass for a closed descriptor. */
TEST(a_region_that_is_still_being_made_is_found_later)
{
	if (!geteuid())
		ASSERT_EQ(0, setresuid(65534, 65534, 65534) || prctl(PR_SET_DUMPABLE, 1));
	stagetrace__region->magic = 0;
	attach(MEMORY_DEFAULT_BUFFER);
	stagetrace__region->magic = REGION_MAGIC;
	usleep(50000);
	pass();
	EXPECT_TRUE(emit(0));
}

static void scribble(void *start, size_t size)
{
	uint32_t *word = (uint32_t *)start + random() % (size / 4);
	const uint32_t values[] = { 0, ~0U, *word + 1, *word - 1, *word ^ 1U << 31, random() };

	*word = values[random() % 6];
}

static void scribbler_run(unsigned int seed, int to_parent, int from_parent)
{
	stagetrace_stage_t stages[] = { stagetrace_stage("p", "m", "PROCESS", 0),
					stagetrace_stage("p", "m", "LOAD", STAGETRACE_LOAD) };
	struct region *region = stagetrace__region;
	char byte = 0;

	srandom(seed);
	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < 100; i++) {
			stagetrace_begin(stages[i % 2], stagetrace_stream_open("cam"), i);
			stagetrace_span(stages[i % 2], 0, i, 1, 2);
		}
		scribble(region, offsetof(struct region, ring));
		scribble(&region->ring[region->pool.taken % REGION_CHUNKS], 4);
		scribble(&region->stages[1 + round % 2], 16);
		scribble(&region->streams[1], 32);
		for (int i = 0; i < 10; i++) {
			scribble(region->kept, 20 * sizeof(region->kept[0]));
			scribble(region_chunk(region, 0), 2 * sizeof(struct chunk));
		}
		if (write(to_parent, &byte, 1) != 1 || read(from_parent, &byte, 1) != 1)
			_exit(1);
	}
	_exit(0);
}

TEST(no_scribble_harms_the_source_or_yields_an_invalid_event)
{
	attach(64 * sizeof(struct chunk));
	for (unsigned int seed = 1; seed <= 100; seed++) {
		int up[2], down[2], status;
		char byte;

		ASSERT_EQ(0, pipe(up) || pipe(down));
		if (!fork())
			scribbler_run(seed, up[1], down[0]);
		close(up[1]);
		while (read(up[0], &byte, 1) == 1) {
			pass();
			ASSERT_EQ(1, write(down[1], &byte, 1));
		}
		wait(&status);
		ASSERT_EQ(0, status);
		close(up[0]);
		close(down[0]);
		close(down[1]);
	}
	pass();
	EXPECT_EQ(1, memory_source_status(memory).regions_alive);
	EXPECT_GT(notes, 0);
	count = 0;
	emit(42);
	pass();
	ASSERT_EQ(1, count);
	EXPECT_EQ(42, events[0].key);
}

TEST_HARNESS_MAIN
