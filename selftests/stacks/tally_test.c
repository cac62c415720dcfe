// SPDX-License-Identifier: MIT
/* From made-up samples to trees, lists of functions and the slowest frames. */
#include "analysis/finding.h"
#include "analysis/hot_spots.h"
#include "analysis/top_functions.h"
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

/* One visit, in which @letters ran for @sampled of its @length. */
static void visit(struct rig *rig, const char *stage, const char *letters, int64_t key, double from,
		  double length, double sampled)
{
	use_stage(rig, stage, 0);
	begin(rig, key, from);
	sample(rig, stack_of(rig, letters), key, from + length / 2, sampled, 0);
	end(rig, key, from + length);
}

TEST_F(tally, the_slowest_whole_frames_name_their_stage_and_function)
{
	struct rig *rig = &self->rig;
	const struct path_summary *path;

	for (int i = 0; i < 400; i++) {
		double store = i % 100 == 50 ? 60 : 5;

		visit(rig, "detect", "ma", i, i * 100, 10, 10);
		visit(rig, "store", store > 5 ? "mg" : "mb", i, i * 100 + 12, store, store);
	}
	pipeline(rig);
	ASSERT_EQ(1, rig->summary.path_count);
	path = rig->summary.paths;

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
	struct rig *rig = &self->rig;
	const struct path_summary *path;

	for (int i = 0; i < 200; i++) {
		visit(rig, "detect", "ma", i, i * 100, 10, 10);
		visit(rig, "store", "mb", i, i * 100 + (i % 100 == 50 ? 80 : 10), 5, 5);
	}
	pipeline(rig);
	path = rig->summary.paths;

	EXPECT_STREQ("store", path->slowest_part.stage.module);
	EXPECT_TRUE(path->slowest_part.is_before);
	EXPECT_NEAR(ns(70), path->slowest_part.extra);
	EXPECT_NEAR(ns(70), hot_spots_unsampled_in_slowest(path->stacks));
}

TEST_F(tally, a_dropped_frames_samples_do_not_go_to_the_next_with_its_key)
{
	struct rig *rig = &self->rig;

	begin(rig, 1, 0);
	sample(rig, stack_of(rig, "g"), 1, 1, 50, 0);
	put(rig, EVENT_DROP, 1, 50, 0);
	for (int i = 1; i <= 4; i++)
		visit(rig, "detect", "a", i, i * 100, 20 - i, 10);

	EXPECT_NEAR(0, time_of(&first_row(rig)->stacks->slowest.tree, "g").running);
}

/* The text of the only spot in a stack of @functions, the outermost first. */
static struct spot_text spot_in(struct rig *rig, const struct function_name *functions)
{
	struct stack_time time = { STACK_EMPTY, { 1 } };
	struct spot_text text;
	struct hot_spots spots;
	struct call_tree tree;

	for (; functions->name; functions++)
		time.stack = stacks_push(&rig->names.stacks, time.stack, *functions);
	if (call_tree_build(&tree, &rig->names.stacks, &time, 1) || hot_spots_find(&spots, &tree))
		abort();
	text = hot_spot_text(spots.items);
	free(spots.items);
	call_tree_release(&tree);
	return text;
}

#define EXPECT_SPOT(expected, ...)                                                           \
	do {                                                                                 \
		struct spot_text spot =                                                      \
			spot_in(&self->rig, (struct function_name[]){ __VA_ARGS__, { 0 } }); \
                                                                                             \
		EXPECT_STREQ(expected, spot.text);                                           \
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

/* The stage runs "a" for 100 s, except for "g" from 60 s to 64 s. Gives the text of a finding. */
static const char *top_functions_between(struct rig *rig, double from, double to)
{
	struct finding *finding;

	for (int time = 0; time < 100000; time += 10)
		visit(rig, "detect", time >= 60000 && time < 64000 ? "mg" : "ma", time, time, 5, 5);
	pipeline(rig);
	rig->summary.finding_count = 0;
	finding = finding_add(&rig->summary, FINDING_BOTTLENECK, NULL, &rig->names, rig->stage);
	finding->from = ns(from);
	finding->to = ns(to);
	finding_advise(finding, "Do less. 'record --stacks' shows where. Or wait.");
	if (top_functions_name(rig->profile, &rig->summary))
		abort();
	return finding->text;
}

TEST_F(tally, a_passing_bottleneck_names_the_functions_of_its_own_time)
{
	const char *text = top_functions_between(&self->rig, 60000, 64000);

	EXPECT_STREQ(" Top functions: g (100%).", text);
}

TEST_F(tally, a_lasting_bottleneck_names_the_functions_of_the_whole_trace)
{
	const char *text = top_functions_between(&self->rig, 0, 0);

	EXPECT_STREQ(" Top functions: a (96%), g (4%).", text);
	EXPECT_STREQ("Do less. Or wait.", self->rig.summary.findings->advice);
}

TEST_F(tally, a_bottleneck_that_is_too_brief_to_tell_apart_says_so)
{
	const char *text = top_functions_between(&self->rig, 62000, 62100);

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
