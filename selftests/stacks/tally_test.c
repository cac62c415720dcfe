// SPDX-License-Identifier: MIT
/* From made-up samples to trees, lists of functions and the slowest frames. */
#include "profile/rig.h"

/* The stack of functions with one letter each, the outermost first. */
static uint32_t stack_of(struct rig *rig, const char *letters)
{
	uint32_t stack = STACK_EMPTY;

	for (; *letters; letters++)
		stack = stacks_push(&rig->names.stacks, stack,
				    (struct function_name){ (char[]){ *letters, 0 }, "app" });
	return stack;
}

static void sample(struct rig *rig, uint32_t stack, int64_t key, double time, double length,
		   uint8_t flags)
{
	put_event(rig, (struct event){ .time = ns(time),
				       .key = key,
				       .stack = stack,
				       .weight = ns(length),
				       .stage = rig->stage,
				       .stream = rig->stream,
				       .kind = EVENT_SAMPLE,
				       .flags = EVENT_PLACED | EVENT_IN_FRAME | flags });
}

static const struct process_summary *first_row(struct rig *rig)
{
	return pipeline(rig)->modules[0].processes;
}

static struct call_time time_of(const struct call_tree *tree, const char *name)
{
	const struct function_time *found =
		call_tree_find(tree, &(struct function_name){ name, "app" });

	return found ? found->self : (struct call_time){ 0 };
}

FIXTURE(tally)
{
	struct rig rig;
};

FIXTURE_SETUP(tally)
{
	rig_open(&self->rig, WINDOW_ALL);
	use_stage(&self->rig, "detect", 0);
}

FIXTURE_TEARDOWN(tally)
{
	rig_close(&self->rig);
}

TEST_F(tally, a_function_has_its_own_time_from_all_callers)
{
	struct rig *rig = &self->rig;
	const struct call_tree *tree;

	begin(rig, 1, 0);
	sample(rig, stack_of(rig, "mbc"), 1, 1, 3, 0);
	sample(rig, stack_of(rig, "mac"), 1, 2, 4, EVENT_OFF_CPU);
	sample(rig, stack_of(rig, "ma"), 1, 3, 5, 0);
	sample(rig, STACK_EMPTY, 1, 4, 1, 0);
	end(rig, 1, 13);
	tree = &first_row(rig)->stacks->all;

	ASSERT_EQ(3, tree->function_count);
	EXPECT_STREQ("c", tree->functions[0].function.name);
	EXPECT_NEAR(ns(3), tree->functions[0].self.running);
	EXPECT_NEAR(ns(4), tree->functions[0].self.waiting);
	EXPECT_STREQ("a", tree->functions[1].function.name);
	EXPECT_NEAR(ns(1), tree->not_unwound);
	/* (no stack), m, a, c, b, c */
	ASSERT_EQ(6, tree->node_count);
	EXPECT_NEAR(ns(12), call_time_sum(tree->nodes[1].total));
	EXPECT_NEAR(ns(9), call_time_sum(tree->nodes[2].total));
	EXPECT_EQ(1, tree->nodes[4].parent);
	EXPECT_EQ(2, tree->nodes[5].depth);
}

TEST_F(tally, the_slowest_frames_show_what_only_they_did)
{
	struct rig *rig = &self->rig;
	const struct stack_summary *stacks;

	for (int key = 0; key < 400; key++) {
		bool is_slow = key % 100 == 50;

		begin(rig, key, key * 100);
		sample(rig, stack_of(rig, "ma"), key, key * 100 + 1, 10, 0);
		if (is_slow)
			sample(rig, stack_of(rig, "mg"), key, key * 100 + 11, 30, EVENT_OFF_CPU);
		end(rig, key, key * 100 + (is_slow ? 40 : 10));
	}
	stacks = first_row(rig)->stacks;

	EXPECT_NEAR(4, stacks->slowest.frames);
	EXPECT_NEAR(ns(40), stacks->slowest.latency);
	EXPECT_NEAR(ns(30), time_of(&stacks->slowest.tree, "g").waiting);
	EXPECT_NEAR(ns(10), time_of(&stacks->slowest.tree, "a").running);
	EXPECT_NEAR(ns(10), stacks->usual.latency);
	EXPECT_NEAR(0, time_of(&stacks->usual.tree, "g").waiting);
	EXPECT_NEAR(ns(10), time_of(&stacks->usual.tree, "a").running);
}

TEST_F(tally, each_stream_has_its_own_functions)
{
	struct rig *rig = &self->rig;
	const struct process_summary *process;

	begin(rig, 1, 0);
	sample(rig, stack_of(rig, "a"), 1, 1, 2, 0);
	end(rig, 1, 2);
	use_stream(rig, "yard");
	begin(rig, 1, 2);
	sample(rig, stack_of(rig, "b"), 1, 3, 6, 0);
	end(rig, 1, 8);
	process = first_row(rig);

	EXPECT_NEAR(ns(8), process->stacks->all.total.running);
	EXPECT_NEAR(ns(2), process->streams[0].stacks->all.total.running);
	EXPECT_STREQ("b", process->streams[1].stacks->all.functions[0].function.name);
}

TEST_F(tally, a_wait_for_the_gil_is_no_time_of_its_holder)
{
	struct rig *rig = &self->rig;
	struct stacks *stacks = &rig->names.stacks;
	uint32_t wait =
		stacks_push(stacks, stack_of(rig, "a"), (struct function_name){ FUNCTION_GIL });
	const struct call_tree *tree;

	begin(rig, 1, 0);
	sample(rig, stacks_push(stacks, wait, (struct function_name){ "h", "app" }), 1, 1, 5,
	       EVENT_OFF_CPU);
	end(rig, 1, 5);
	tree = &first_row(rig)->stacks->all;

	ASSERT_EQ(1, tree->function_count);
	EXPECT_STREQ(FUNCTION_GIL, tree->functions[0].function.name);
	EXPECT_STREQ("h", tree->nodes[2].function.name);
}

TEST(stacks_past_the_limit_share_one_stand_in)
{
	struct stacks stacks = { 0 };
	int last = 0;

	for (uint32_t i = 0; i < STACKS_MAX + 10; i++)
		last = stacks_push(&stacks, i / 1000,
				   (struct function_name){ "f", "app", i % 1000 });
	EXPECT_EQ(STACKS_MAX + 1, stacks.count);
	EXPECT_TRUE(function_is(stacks_innermost(&stacks, last), FUNCTION_PAST_LIMIT));
	stacks_release(&stacks);
}

TEST_HARNESS_MAIN
