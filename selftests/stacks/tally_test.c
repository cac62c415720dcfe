// SPDX-License-Identifier: MIT
/* From made-up samples to trees, lists of functions and the slowest frames. */
#include "analysis/finding.h"
#include "analysis/hot_spots.h"
#include "analysis/top_functions.h"
#include "profile/harness.h"

/* The stack of functions with one letter each, the outermost first. */
static uint32_t stack_of(struct harness *harness, const char *letters)
{
	uint32_t stack = STACK_EMPTY;

	for (; *letters; letters++)
		stack = stacks_push(&harness->names.stacks, stack,
				    (struct function_name){ (char[]){ *letters, 0 }, "app" });
	return stack;
}

static void sample(struct harness *harness, uint32_t stack, int64_t key, double time, double length,
		   uint8_t flags)
{
	put_event(harness, (struct event){ .time = ns(time),
					   .key = key,
					   .stack = stack,
					   .weight = ns(length),
					   .stage = harness->stage,
					   .stream = harness->stream,
					   .kind = EVENT_SAMPLE,
					   .flags = EVENT_PLACED | EVENT_IN_FRAME | flags });
}

static const struct process_summary *first_row(struct harness *harness)
{
	return pipeline(harness)->modules[0].processes;
}

static struct call_time time_of(const struct call_tree *tree, const char *name)
{
	const struct function_time *found =
		call_tree_find(tree, &(struct function_name){ name, "app" });

	return found ? found->self : (struct call_time){ 0 };
}

FIXTURE(tally)
{
	struct harness harness;
};

FIXTURE_SETUP(tally)
{
	harness_open(&self->harness, WINDOW_ALL);
	use_stage(&self->harness, "detect", 0);
}

FIXTURE_TEARDOWN(tally)
{
	harness_close(&self->harness);
}

TEST_F(tally, a_function_has_its_own_time_from_all_callers)
{
	struct harness *harness = &self->harness;
	const struct call_tree *tree;

	begin(harness, 1, 0);
	sample(harness, stack_of(harness, "mbc"), 1, 1, 3, 0);
	sample(harness, stack_of(harness, "mac"), 1, 2, 4, EVENT_OFF_CPU);
	sample(harness, stack_of(harness, "ma"), 1, 3, 5, 0);
	sample(harness, STACK_EMPTY, 1, 4, 1, 0);
	end(harness, 1, 13);
	tree = &first_row(harness)->stacks->all;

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
	struct harness *harness = &self->harness;
	const struct stack_summary *stacks;

	for (int key = 0; key < 400; key++) {
		bool is_slow = key % 100 == 50;

		begin(harness, key, key * 100);
		sample(harness, stack_of(harness, "ma"), key, key * 100 + 1, 10, 0);
		if (is_slow)
			sample(harness, stack_of(harness, "mg"), key, key * 100 + 11, 30,
			       EVENT_OFF_CPU);
		end(harness, key, key * 100 + (is_slow ? 40 : 10));
	}
	stacks = first_row(harness)->stacks;

	EXPECT_NEAR(4, stacks->slowest.frames);
	EXPECT_NEAR(ns(40), stacks->slowest.latency);
	EXPECT_NEAR(ns(30), time_of(&stacks->slowest.tree, "g").waiting);
	EXPECT_NEAR(ns(10), time_of(&stacks->slowest.tree, "a").running);
	EXPECT_NEAR(ns(10), stacks->usual.latency);
	EXPECT_NEAR(0, time_of(&stacks->usual.tree, "g").waiting);
	EXPECT_NEAR(ns(10), time_of(&stacks->usual.tree, "a").running);
}

/* One visit, in which @letters ran for @sampled of its @length. */
static void visit(struct harness *harness, const char *stage, const char *letters, int64_t key,
		  double from, double length, double sampled)
{
	use_stage(harness, stage, 0);
	begin(harness, key, from);
	sample(harness, stack_of(harness, letters), key, from + length / 2, sampled, 0);
	end(harness, key, from + length);
}

TEST_F(tally, the_slowest_whole_frames_name_their_stage_and_function)
{
	struct harness *harness = &self->harness;
	const struct path_summary *path;

	for (int i = 0; i < 400; i++) {
		double store = i % 100 == 50 ? 60 : 5;

		visit(harness, "detect", "ma", i, i * 100, 10, 10);
		visit(harness, "store", store > 5 ? "mg" : "mb", i, i * 100 + 12, store, store);
	}
	pipeline(harness);
	ASSERT_EQ(1, harness->summary.path_count);
	path = harness->summary.paths;

	EXPECT_NEAR(4, path->stacks->slowest.frames);
	EXPECT_NEAR(ns(72), path->stacks->slowest.latency);
	EXPECT_NEAR(ns(10), time_of(&path->stacks->slowest.tree, "a").running);
	EXPECT_NEAR(ns(60), time_of(&path->stacks->slowest.tree, "g").running);
	EXPECT_NEAR(ns(17), path->stacks->usual.latency);
	EXPECT_NEAR(ns(5), time_of(&path->stacks->usual.tree, "b").running);
	EXPECT_STREQ("store", path->slowest_part.stage.module);
	EXPECT_FALSE(path->slowest_part.is_before);
	EXPECT_NEAR(ns(55), path->slowest_part.extra);
}

TEST_F(tally, time_that_the_slowest_frames_lose_between_stages_is_put_before_the_next)
{
	struct harness *harness = &self->harness;
	const struct path_summary *path;

	for (int i = 0; i < 200; i++) {
		visit(harness, "detect", "ma", i, i * 100, 10, 10);
		visit(harness, "store", "mb", i, i * 100 + (i % 100 == 50 ? 80 : 10), 5, 5);
	}
	pipeline(harness);
	path = harness->summary.paths;

	EXPECT_STREQ("store", path->slowest_part.stage.module);
	EXPECT_TRUE(path->slowest_part.is_before);
	EXPECT_NEAR(ns(70), path->slowest_part.extra);
	EXPECT_NEAR(ns(70), hot_spots_unsampled_in_slowest(path->stacks));
}

TEST_F(tally, a_dropped_frames_samples_do_not_go_to_the_next_with_its_key)
{
	struct harness *harness = &self->harness;

	begin(harness, 1, 0);
	sample(harness, stack_of(harness, "g"), 1, 1, 50, 0);
	put(harness, EVENT_DROP, 1, 50, 0);
	for (int i = 1; i <= 4; i++)
		visit(harness, "detect", "a", i, i * 100, 20 - i, 10);

	EXPECT_NEAR(0, time_of(&first_row(harness)->stacks->slowest.tree, "g").running);
}

/* The text of the only spot in a stack of @functions, the outermost first. */
static struct spot_text spot_in(struct harness *harness, const struct function_name *functions)
{
	struct stack_time time = { STACK_EMPTY, { 1 } };
	struct spot_text text;
	struct hot_spots spots;
	struct call_tree tree;

	for (; functions->name; functions++)
		time.stack = stacks_push(&harness->names.stacks, time.stack, *functions);
	if (call_tree_build(&tree, &harness->names.stacks, &time, 1) ||
	    hot_spots_find(&spots, &tree))
		abort();
	text = hot_spot_text(spots.items);
	free(spots.items);
	call_tree_release(&tree);
	return text;
}

#define EXPECT_SPOT(expected, ...)                                                               \
	do {                                                                                     \
		struct spot_text spot =                                                          \
			spot_in(&self->harness, (struct function_name[]){ __VA_ARGS__, { 0 } }); \
                                                                                                 \
		EXPECT_STREQ(expected, spot.text);                                               \
	} while (0)

TEST_F(tally, a_librarys_function_is_shown_with_the_nearest_caller_that_a_user_knows)
{
	const struct function_name own = { "save", "/srv/app.py", 4 };
	const struct function_name dumps = { "dumps", "/usr/lib/python3.11/json/__init__.py", 231 };
	const struct function_name nameless = { "libx.so+0x10", "libx.so" };
	const struct function_name wait = { "g_cond_wait", "libglib-2.0.so" };
	const struct function_name stub = { "syscall", "libc.so.6" };

	EXPECT_SPOT("dumps (__init__.py:231) in save (app.py:4)", own, dumps);
	EXPECT_SPOT("libx.so+0x10 in save (app.py:4)", own, dumps, nameless);
	EXPECT_SPOT("g_cond_wait in libx.so+0x10", nameless, wait, stub);
	EXPECT_SPOT("g_cond_wait in pull", { "pull", "libx.so" }, nameless, wait, stub);
	EXPECT_SPOT("waiting for the GIL held by dumps (__init__.py:231) in save (app.py:4)",
		    { FUNCTION_GIL }, own, dumps);
}

TEST_F(tally, each_stream_has_its_own_functions)
{
	struct harness *harness = &self->harness;
	const struct process_summary *process;

	begin(harness, 1, 0);
	sample(harness, stack_of(harness, "a"), 1, 1, 2, 0);
	end(harness, 1, 2);
	use_stream(harness, "yard");
	begin(harness, 1, 2);
	sample(harness, stack_of(harness, "b"), 1, 3, 6, 0);
	end(harness, 1, 8);
	process = first_row(harness);

	EXPECT_NEAR(ns(8), process->stacks->all.total.running);
	EXPECT_NEAR(ns(2), process->streams[0].stacks->all.total.running);
	EXPECT_STREQ("b", process->streams[1].stacks->all.functions[0].function.name);
}

TEST_F(tally, a_wait_for_the_gil_is_no_time_of_its_holder)
{
	struct harness *harness = &self->harness;
	struct stacks *stacks = &harness->names.stacks;
	uint32_t wait =
		stacks_push(stacks, stack_of(harness, "a"), (struct function_name){ FUNCTION_GIL });
	const struct call_tree *tree;

	begin(harness, 1, 0);
	sample(harness, stacks_push(stacks, wait, (struct function_name){ "h", "app" }), 1, 1, 5,
	       EVENT_OFF_CPU);
	end(harness, 1, 5);
	tree = &first_row(harness)->stacks->all;

	ASSERT_EQ(1, tree->function_count);
	EXPECT_STREQ(FUNCTION_GIL, tree->functions[0].function.name);
	EXPECT_STREQ("h", tree->nodes[2].function.name);
}

/* The stage runs "a" for 100 s, except for "g" from 60 s to 64 s. Gives the text of a finding. */
static const char *top_functions_between(struct harness *harness, double from, double to)
{
	struct finding *finding;

	for (int time = 0; time < 100000; time += 10)
		visit(harness, "detect", time >= 60000 && time < 64000 ? "mg" : "ma", time, time, 5,
		      5);
	pipeline(harness);
	harness->summary.finding_count = 0;
	finding = finding_add(&harness->summary, FINDING_BOTTLENECK, NULL, &harness->names,
			      harness->stage);
	finding->from = ns(from);
	finding->to = ns(to);
	finding_advise(finding, "Do less. 'record --stacks' shows where. Or wait.");
	if (top_functions_name(harness->profile, &harness->summary))
		abort();
	return finding->text;
}

TEST_F(tally, a_passing_bottleneck_names_the_functions_of_its_own_time)
{
	const char *text = top_functions_between(&self->harness, 60000, 64000);

	EXPECT_STREQ(" Top functions: g (100%).", text);
}

TEST_F(tally, a_lasting_bottleneck_names_the_functions_of_the_whole_trace)
{
	const char *text = top_functions_between(&self->harness, 0, 0);

	EXPECT_STREQ(" Top functions: a (96%), g (4%).", text);
	EXPECT_STREQ("Do less. Or wait.", self->harness.summary.findings->advice);
}

TEST_F(tally, a_bottleneck_that_is_too_brief_to_tell_apart_says_so)
{
	const char *text = top_functions_between(&self->harness, 62000, 62100);

	EXPECT_TRUE(strstr(text, " around that time: g (100%)."));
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
