// SPDX-License-Identifier: MIT
/* Hits of a probe in the kernel, in orders that a guest cannot be made to give. */
#include "kselftest_harness.h"

#include "interpret/probe/jobs.h"
#include "interpret/probe/spec_parser.h"

#define MS NS_PER_MS

static struct names names;
static struct event_queue event_queue = { .names = &names };
static struct probe_list list;
static struct jobs jobs;

FIXTURE(kernel){};

FIXTURE_SETUP(kernel)
{
}

FIXTURE_TEARDOWN(kernel)
{
	jobs_release(&jobs);
	probe_list_release(&list);
	event_queue_release(&event_queue);
	names_release(&names);
}

static void probe(const char *spec)
{
	if (probe_list_parse(&list, spec, &(struct error){ "" }))
		abort();
	jobs_init(&jobs, list.kernel_specs, &event_queue, 12345);
}

/* A @thread of zero is an interrupt of @task. */
static void hit(enum probe_role role, int64_t ms, uint32_t task, uint32_t thread)
{
	jobs_take(&jobs, (struct probe_hit){
				 .time = ms * MS, .stack = task, .thread = thread, .role = role });
}

/* In ms, in the order of the ends. */
static const char *latencies(void)
{
	static char text[256];
	size_t used = 0;

	jobs_advance(&jobs, INT64_MAX);
	for (const struct event *end = event_queue.events;
	     end < event_queue.events + event_queue.count; end++)
		for (const struct event *begin = event_queue.events; begin < end; begin++)
			if (end->kind == EVENT_END && begin->kind == EVENT_BEGIN &&
			    begin->key == end->key)
				used += sprintf(text + used, " %d",
						(int)((end->time - begin->time) / MS));
	return text + !!used;
}

TEST_F(kernel, calls_nest_in_each_task_and_its_interrupts_and_a_return_needs_its_entry)
{
	probe("a=kernel:run");
	hit(PROBE_EXIT, 5, 1, 1);
	hit(PROBE_ENTRY, 10, 1, 1);
	hit(PROBE_ENTRY, 11, 2, 2);
	hit(PROBE_ENTRY, 20, 1, 0);
	hit(PROBE_EXIT, 21, 1, 0);
	hit(PROBE_EXIT, 30, 1, 1);
	hit(PROBE_EXIT, 61, 2, 2);
	EXPECT_STREQ("1 20 50", latencies());
}

TEST_F(kernel, a_return_after_a_loss_is_given_to_no_entry_from_before_it)
{
	probe("a=kernel:run");
	hit(PROBE_ENTRY, 10, 1, 1);
	jobs_forget(&jobs, 50 * MS);
	hit(PROBE_EXIT, 90, 1, 1);
	hit(PROBE_ENTRY, 100, 1, 1);
	hit(PROBE_EXIT, 103, 1, 1);
	EXPECT_STREQ("3", latencies());
}

TEST_F(kernel, jobs_with_no_key_end_in_order_though_some_began_in_interrupts)
{
	probe("a=kernel:start..kernel:done");
	hit(PROBE_BEGIN, 10, 1, 1);
	hit(PROBE_BEGIN, 15, 1, 0);
	hit(PROBE_END, 30, 1, 0);
	hit(PROBE_END, 36, 1, 0);
	EXPECT_STREQ("20 21", latencies());
}

static size_t events_of(uint8_t kind, uint8_t flags)
{
	size_t count = 0;

	for (size_t i = 0; i < event_queue.count; i++)
		count += event_queue.events[i].kind == kind && event_queue.events[i].flags == flags;
	return count;
}

TEST_F(kernel, a_call_whose_return_the_kernel_may_have_skipped_is_never_left_ongoing)
{
	probe("a=kernel:run");
	jobs.most_returns = 1;
	hit(PROBE_ENTRY, 10, 1, 1);
	hit(PROBE_ENTRY, 11, 2, 2);
	hit(PROBE_ENTRY, 12, 3, 3);
	hit(PROBE_ENTRY, 20, 2, 2);
	hit(PROBE_EXIT, 23, 2, 2);
	hit(PROBE_EXIT, 30, 1, 1);
	jobs_finish(&jobs, 40 * MS);
	EXPECT_EQ(4, events_of(EVENT_BEGIN, 0));
	EXPECT_EQ(2, events_of(EVENT_END, 0));
	EXPECT_EQ(1, events_of(EVENT_END, EVENT_UNTIMED));
	EXPECT_EQ(1, events_of(EVENT_ABANDON, 0));
}

static void keyed_hit(enum probe_role role, int64_t ms, int64_t frame, int64_t stream)
{
	jobs_take(&jobs, (struct probe_hit){
				 .time = ms * MS, .role = role, .frame = frame, .stream = stream });
}

TEST_F(kernel, an_int_of_unknown_type_is_paired_whatever_its_upper_half_holds)
{
	probe("a=kernel:start..kernel:done,frame=arg0,stream=arg1");
	keyed_hit(PROBE_BEGIN, 10, 7LL << 32 | 1, 5LL << 32 | 3);
	keyed_hit(PROBE_BEGIN, 15, -2, 3);
	keyed_hit(PROBE_END, 30, (uint32_t)-2, 6LL << 32 | 3);
	keyed_hit(PROBE_END, 40, 9LL << 32 | 1, 3);
	EXPECT_STREQ("15 30", latencies());
	for (size_t i = 0; i < event_queue.count; i++)
		EXPECT_EQ(event_queue_stream(&event_queue, "3"), event_queue.events[i].stream);
}

TEST_F(kernel, keys_of_unknown_type_that_differ_only_in_their_upper_halves_stay_apart)
{
	probe("a=kernel:start..kernel:done,frame=arg0");
	keyed_hit(PROBE_BEGIN, 10, 1LL << 32, 0);
	keyed_hit(PROBE_BEGIN, 15, 2LL << 32, 0);
	keyed_hit(PROBE_END, 30, 1LL << 32, 0);
	keyed_hit(PROBE_END, 40, 2LL << 32, 0);
	EXPECT_STREQ("20 25", latencies());
}

TEST_F(kernel, an_end_whose_begin_may_be_lost_is_not_timed_by_the_lower_half_of_another_key)
{
	struct probe_hit begin = { .time = 10 * MS, .role = PROBE_BEGIN, .frame = 1LL << 32 };
	struct probe_hit end = { .time = 30 * MS, .role = PROBE_END, .frame = 2LL << 32 };

	probe("a=kernel:start..kernel:done,frame=arg0");
	begin.lost = end.lost = 1;
	jobs_take(&jobs, begin);
	jobs_take(&jobs, end);
	EXPECT_EQ(0, events_of(EVENT_END, 0));
	EXPECT_EQ(1, events_of(EVENT_END, EVENT_UNTIMED));
}

TEST_F(kernel, keys_that_have_a_type_are_paired_only_if_they_are_equal)
{
	probe("a=kernel:start..kernel:done,frame=arg0:u64");
	keyed_hit(PROBE_BEGIN, 10, 1LL << 32, 0);
	keyed_hit(PROBE_END, 30, 2LL << 32, 0);
	EXPECT_STREQ("", latencies());
}

TEST_HARNESS_MAIN
