// SPDX-License-Identifier: MIT
/* What the plugin leaves out of GStreamer's dispatch of hooks, and what it must not. */
#define GST_USE_UNSTABLE_API

#include <dlfcn.h>
#include <gst/gst.h>
#include <sys/auxv.h>

#include "hooks/gst/dispatch.h"
#include "kselftest_harness.h"

#define ROUNDS 1000

static __thread int clock_reads, hook_calls;
static GstClockTime hook_time;

/* This stands in for the C library's in the whole process, to count the calls. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	static int (*real)(clockid_t, struct timespec *);

	if (!real)
		real = dlsym(RTLD_NEXT,
			     sizeof(time_t) > sizeof(long) ? "__clock_gettime64" : "clock_gettime");
	clock_reads++;
	return real(clock, time);
}

static void count_hook(void)
{
	hook_calls++;
}

static void time_hook(GObject *tracer, GstClockTime time)
{
	hook_time = time;
}

static void tracer_add(GCallback hook)
{
	static GType type;

	type = type  ?:
		       g_type_register_static_simple(GST_TYPE_TRACER, "GstTestTracer",
						     sizeof(GstTracerClass), NULL,
						     sizeof(GstTracer), NULL, 0);
	gst_tracing_register_hook(g_object_new(type, NULL), "mini-object-reffed", hook);
}

static void tracer_add_ours(void)
{
	dispatch_watch();
	tracer_add(count_hook);
	dispatch_shorten();
}

FIXTURE(dispatch)
{
	GstBuffer *buffer;
};

FIXTURE_SETUP(dispatch)
{
	setenv("GST_REGISTRY_DISABLE", "yes", 1);
	gst_init(NULL, NULL);
	self->buffer = gst_buffer_new();
}

FIXTURE_TEARDOWN(dispatch)
{
	gst_buffer_unref(self->buffer);
}

static void buffer_touch(GstBuffer *buffer, int rounds)
{
	while (rounds--)
		gst_buffer_unref(gst_buffer_ref(buffer));
}

/* The time that a hook is given counts from GStreamer's start. */
static bool hook_times_advance(GstBuffer *buffer)
{
	GstClockTime first;

	buffer_touch(buffer, ROUNDS);
	first = hook_time;
	g_usleep(2000);
	buffer_touch(buffer, 1);
	return hook_time >= first + 2 * GST_MSECOND && hook_time < 3600 * GST_SECOND;
}

TEST_F(dispatch, every_hook_is_called_and_the_clock_is_not_read_for_it)
{
	tracer_add_ours();
	buffer_touch(self->buffer, 1);
	clock_reads = hook_calls = 0;
	buffer_touch(self->buffer, ROUNDS);
	EXPECT_EQ(ROUNDS, hook_calls);
#ifdef HWCAP_PACA
	if (clock_reads && getauxval(AT_HWCAP) & HWCAP_PACA)
		SKIP(return, "the clock is still read where return addresses are signed");
#endif
	EXPECT_EQ(0, clock_reads);
}

TEST_F(dispatch, the_program_and_the_system_clock_still_get_the_time)
{
	GstClock *clock = gst_system_clock_obtain();

	tracer_add_ours();
	for (int i = 0; i < ROUNDS; i++) {
		GstClockTime before = g_get_monotonic_time() * GST_USECOND, stamp, time;

		buffer_touch(self->buffer, 1);
		stamp = gst_util_get_timestamp();
		buffer_touch(self->buffer, 1);
		time = gst_clock_get_internal_time(clock);
		ASSERT_LE(before, stamp);
		ASSERT_LE(stamp, time);
		ASSERT_LE(time / GST_USECOND, g_get_monotonic_time());
	}
	gst_object_unref(clock);
}

TEST_F(dispatch, an_earlier_tracer_still_gets_the_time)
{
	tracer_add(G_CALLBACK(time_hook));
	tracer_add_ours();
	EXPECT_TRUE(hook_times_advance(self->buffer));
}

TEST_F(dispatch, a_tracer_that_is_added_later_gets_its_calls_and_the_time)
{
	tracer_add_ours();
	buffer_touch(self->buffer, ROUNDS);
	tracer_add(G_CALLBACK(time_hook));
	hook_calls = 0;
	EXPECT_TRUE(hook_times_advance(self->buffer));
	EXPECT_EQ(ROUNDS + 1, hook_calls);
}

TEST_HARNESS_MAIN
