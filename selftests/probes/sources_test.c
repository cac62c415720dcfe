// SPDX-License-Identifier: MIT
/* What no device here can be made to do, played from the order of events that the kernel gives. */
#include <linux/videodev2.h>
#include <math.h>

#include "kselftest_harness.h"

#include "base/util.h"
#include "profile/profile.h"
#include "interpret/fences.h"
#include "source/bpf/realtime.h"
#include "interpret/v4l2.h"
#include "profile/summarize.h"
#include "store/seeded.h"

#define MS NS_PER_MS

FIXTURE(sources)
{
	struct names names;
	struct event_queue event_queue;
};

FIXTURE_SETUP(sources)
{
	self->event_queue = (struct event_queue){ .names = &self->names };
}

FIXTURE_TEARDOWN(sources)
{
	event_queue_release(&self->event_queue);
	names_release(&self->names);
}

static struct figures figures_of(const struct event_queue *event_queue, const char *module,
				 const char *process)
{
	struct profile *profile = profile_new(event_queue->names, WINDOW_ALL);
	struct figures figures = { 0 };
	struct summary summary;

	profile_write(profile, event_queue->events, event_queue->count);
	profile_summarize(profile, &summary);
	for (size_t i = 0; i < summary.pipelines->module_count; i++) {
		const struct module_summary *each = &summary.pipelines->modules[i];

		for (size_t j = 0; j < each->process_count; j++)
			if (!strcmp(each->name, module) &&
			    !strcmp(each->processes[j].name, process))
				figures = each->processes[j].figures;
	}
	summary_release(&summary);
	profile_free(profile);
	return figures;
}

static void fence(struct fences *fences, enum fence_step step, int64_t ms, const char *driver,
		  uint32_t context)
{
	if (step == FENCE_INIT) {
		fences_take(fences,
			    &(struct fence_record){ step, ms * MS, 1, context, 7, driver, "ring" });
		step = FENCE_PLACED;
	}
	fences_take(fences, &(struct fence_record){ step, ms * MS, 1, .address = 64 * context,
						    .fence = { .context = context, .number = 7 } });
}

TEST_F(sources, a_job_of_the_drm_scheduler_is_one_wait_and_one_run)
{
	struct fences fences;

	fences_init(&fences, &self->event_queue);
	fence(&fences, FENCE_INIT, 10, "drm_sched", 4);
	fence(&fences, FENCE_INIT, 10, "drm_sched", 5);
	fence(&fences, FENCE_INIT, 11, "drm_sched", 6);
	fence(&fences, FENCE_INIT, 11, "drm_sched", 7);
	fence(&fences, FENCE_SIGNALED, 13, "drm_sched", 4);
	fence(&fences, FENCE_SIGNALED, 20, "drm_sched", 5);
	fence(&fences, FENCE_SIGNALED, 20, "drm_sched", 6);
	fence(&fences, FENCE_SIGNALED, 27, "drm_sched", 7);
	fences_reset(&fences);
	EXPECT_EQ(figures_of(&self->event_queue, "drm_sched", "PROCESS").counter, 2);
	EXPECT_TRUE(figures_of(&self->event_queue, "drm_sched", "PROCESS").latency == 7);
	EXPECT_TRUE(figures_of(&self->event_queue, "drm_sched", "INPUT_QUEUE").latency == 6);
}

TEST_F(sources, only_a_fence_that_is_destroyed_unsignaled_is_dropped)
{
	struct fences fences;

	fences_init(&fences, &self->event_queue);
	fence(&fences, FENCE_SIGNALED, 1, "npu", 1);
	fence(&fences, FENCE_INIT, 2, "npu", 2);
	fence(&fences, FENCE_INIT, 2, "npu", 3);
	fence(&fences, FENCE_INIT, 2, "dma_fence_array", 4);
	fence(&fences, FENCE_SIGNALED, 5, "npu", 2);
	for (int context = 1; context <= 4; context++)
		fence(&fences, FENCE_DESTROY, 6, "npu", context);
	fences_reset(&fences);
	EXPECT_EQ(self->names.stage_count, 1);
	EXPECT_EQ(figures_of(&self->event_queue, "npu", "PROCESS").completed, 1);
	EXPECT_EQ(figures_of(&self->event_queue, "npu", "PROCESS").dropped, 1);
}

static void fence_fail(struct fences *fences, int64_t ms, uint32_t context, uint64_t number)
{
	fences_take(
		fences,
		&(struct fence_record){
			FENCE_SIGNALED, ms * MS, 1, .address = 64 * context,
			.fence = { .context = context, .number = number, .error = -ECANCELED } });
}

TEST_F(sources, a_job_that_the_scheduler_cancels_is_dropped_once_and_never_runs)
{
	struct fences fences;

	fences_init(&fences, &self->event_queue);
	fence(&fences, FENCE_INIT, 10, "drm_sched", 4);
	fence(&fences, FENCE_INIT, 10, "drm_sched", 5);
	fence_fail(&fences, 13, 4, 7);
	fence_fail(&fences, 13, 5, 7);
	fences_reset(&fences);
	EXPECT_EQ(figures_of(&self->event_queue, "drm_sched", "INPUT_QUEUE").dropped, 1);
	EXPECT_EQ(figures_of(&self->event_queue, "drm_sched", "PROCESS").counter, 0);
}

TEST_F(sources, an_error_is_not_believed_of_a_fence_with_another_layout)
{
	struct fences fences;

	fences_init(&fences, &self->event_queue);
	fence(&fences, FENCE_INIT, 10, "npu", 4);
	fence_fail(&fences, 13, 4, 12345);
	fences_reset(&fences);
	EXPECT_TRUE(fences.unread_errors);
	EXPECT_EQ(figures_of(&self->event_queue, "npu", "PROCESS").dropped, 0);
}

TEST_F(sources, a_fence_whose_name_was_skipped_is_lost_and_drops_nothing)
{
	struct fences fences;

	fences_init(&fences, &self->event_queue);
	fence(&fences, FENCE_INIT, 1, "npu", 1);
	fence(&fences, FENCE_PLACED, 2, "npu", 2);
	fence(&fences, FENCE_DESTROY, 3, "npu", 1);
	fences_reset(&fences);
	ASSERT_EQ(self->event_queue.count, 2);
	EXPECT_EQ(self->event_queue.events[1].kind, EVENT_GAP);
	EXPECT_EQ(self->event_queue.events[1].arg, 1);
}

static void deliver(struct v4l2 *v4l2, int64_t ms, uint32_t sequence, uint32_t flags)
{
	v4l2_deliver(v4l2, &(struct v4l2_call){ 200, V4L2_BUF_TYPE_VIDEO_CAPTURE, flags, sequence,
						.time = ms * MS, .thread = 1 });
}

/* One buffer's round: 30 ms in the driver and 5 ms waiting. */
static void capture(struct v4l2 *v4l2, int64_t ms, uint32_t sequence, uint32_t flags)
{
	v4l2_step(v4l2, V4L2_QUEUED, ms * MS, 1, 100, 200);
	v4l2_step(v4l2, V4L2_DONE, (ms + 30) * MS, 0, 100, 200);
	v4l2_step(v4l2, V4L2_TAKEN, (ms + 35) * MS, 1, 100, 200);
	deliver(v4l2, ms + 35, sequence, flags);
}

TEST_F(sources, holes_and_errors_are_drops_but_a_wrap_a_restart_and_a_loss_are_not)
{
	struct v4l2 v4l2;

	v4l2_init(&v4l2, &self->event_queue);
	capture(&v4l2, 100, UINT32_MAX, 0);
	capture(&v4l2, 200, 0, 0);
	capture(&v4l2, 300, 3, 0);
	capture(&v4l2, 400, 4, V4L2_BUF_FLAG_ERROR);
	capture(&v4l2, 500, 5, 0);
	capture(&v4l2, 9000, 0, 0);
	v4l2_reset(&v4l2);
	capture(&v4l2, 9100, 50, 0);
	v4l2_release(&v4l2);
	EXPECT_EQ(figures_of(&self->event_queue, "driver", "PROCESS").completed, 6);
	EXPECT_TRUE(figures_of(&self->event_queue, "program", "PROCESS").maximum_latency == 65);
	EXPECT_EQ(figures_of(&self->event_queue, "driver", "PROCESS").dropped, 3);
	EXPECT_TRUE(figures_of(&self->event_queue, "driver", "PROCESS").latency == 30);
	EXPECT_TRUE(figures_of(&self->event_queue, "program", "INPUT_QUEUE").latency == 5);
}

TEST_F(sources, a_buffer_that_is_taken_before_it_is_said_to_be_done_counts_and_hides_no_hole)
{
	struct v4l2 v4l2;

	v4l2_init(&v4l2, &self->event_queue);
	capture(&v4l2, 100, 0, 0);
	v4l2_step(&v4l2, V4L2_QUEUED, 200 * MS, 1, 100, 200);
	v4l2_step(&v4l2, V4L2_TAKEN, 230 * MS, 1, 100, 200);
	deliver(&v4l2, 230, 1, 0);
	v4l2_step(&v4l2, V4L2_DONE, 231 * MS, 0, 100, 200);
	capture(&v4l2, 300, 4, 0);
	v4l2_release(&v4l2);
	EXPECT_EQ(figures_of(&self->event_queue, "driver", "PROCESS").completed, 3);
	EXPECT_EQ(figures_of(&self->event_queue, "driver", "PROCESS").dropped, 2);
}

TEST(only_a_realtime_kernel_from_before_the_fix_has_a_ring_that_sleeps)
{
	static const struct {
		struct utsname kernel;
		bool sleeps;
	} cases[] = {
		{ { .release = "5.10.160", .version = "#1 SMP PREEMPT Mon" }, false },
		{ { .release = "5.15.148-rt-tegra", .version = "#1 SMP PREEMPT_RT Mon" }, true },
		{ { .release = "6.1.114-rt42", .version = "#1 SMP PREEMPT_RT Mon" }, true },
		{ { .release = "6.1.0-28-rt", .version = "#1 PREEMPT_RT Debian 6.1.119-1" },
		  false },
		{ { .release = "6.6.36-rt35", .version = "#1 SMP PREEMPT_RT Mon" }, true },
		{ { .release = "6.6.84-rt52", .version = "#1 SMP PREEMPT_RT Mon" }, false },
		{ { .release = "6.12.25+rpt-rpi-v8-rt",
		    .version = "#1 SMP PREEMPT_RT Debian 1:6.12.25-1+rpt1 (2025-04-30)" },
		  false },
		{ { .release = "6.6.74+rpt-rpi-v8-rt",
		    .version = "#1 SMP PREEMPT_RT Debian 1:6.6.74-1+rpt1 (2025-01-27)" },
		  true },
		{ { .release = "6.12.9-vendor", .version = "#1 SMP PREEMPT_RT Debian 2.0-1" },
		  false },
		{ { .release = "6.12.0", .version = "#1 SMP PREEMPT_RT Mon" }, false },
		{ { .release = "7.0", .version = "#1 SMP PREEMPT_RT Mon" }, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(realtime_ring_sleeps(&cases[i].kernel), cases[i].sleeps);
}

/* Each millisecond of a thread's life is given a state, and the expected split is their count. */
TEST_F(sources, a_split_is_the_time_that_the_thread_spent_in_each_state)
{
	enum {
		RUNNING,
		BLOCKED,
		WAITING,
		LIFE = 60000
	};
	uint32_t stage = event_queue_stage(&self->event_queue, "shop", "detect", "PROCESS", 0);
	uint32_t stream = event_queue_stream(&self->event_queue, "door");
	double sums[3] = { 0 }, frames = 0;
	static char states[LIFE + 64];
	struct figures figures;

	event_queue_add(&self->event_queue, (struct event){ .thread = 5, .kind = EVENT_AWAY });
	for (int now = 0; now < LIFE;) {
		int blocked = random_below(4), waiting = random_below(4), length;

		memset(states + now, BLOCKED, blocked);
		memset(states + now + blocked, WAITING, waiting);
		now += blocked + waiting;
		event_queue_add(&self->event_queue, (struct event){ .time = now * MS,
								    .key = blocked * MS,
								    .arg = waiting * MS,
								    .thread = 5,
								    .kind = EVENT_AWAY });
		now += 1 + random_below(4);
		length = random_below(MIN(now, 500));
		event_queue_add(&self->event_queue, (struct event){ .time = now * MS,
								    .arg = length * MS,
								    .stage = stage,
								    .stream = stream,
								    .thread = 5,
								    .kind = EVENT_SPAN });
		for (frames++; length; length--)
			sums[(int)states[now - length]]++;
	}
	figures = figures_of(&self->event_queue, "detect", "PROCESS");
	EXPECT_TRUE(fabs(figures.running_time - sums[RUNNING] / frames) < 1e-6);
	EXPECT_TRUE(fabs(figures.blocked_time - sums[BLOCKED] / frames) < 1e-6);
	EXPECT_TRUE(fabs(figures.cpu_wait_time - sums[WAITING] / frames) < 1e-6);

	/* Switches that were lost must not pass for running. */
	self->event_queue.events[0] = (struct event){
		.key = LIFE * MS, .arg = 1, .stream = DOMAIN_SCHEDULER, .kind = EVENT_GAP
	};
	EXPECT_TRUE(isnan(figures_of(&self->event_queue, "detect", "PROCESS").running_time));
}

TEST_HARNESS_MAIN
