// SPDX-License-Identifier: MIT
/*
 * play SCENARIO DESCRIPTION...: run a pipeline, and print as JSON how many buffers each fakesink
 * got. For those named seen*, it adds as "age of NAME" the mean age in ms of the stamps in their
 * pictures. With PLAY_GATE set, it makes that file when it is ready, and starts once the file is
 * gone. An element named probed gets a probe of 20 ms on each of its pads. One named stuck gets a
 * probe on its output, which never returns from the sixth buffer.
 *
 *	through		to the end
 *	seek		with two flushing seeks on the way
 *	pause		with a pause of 600 ms on the way
 *	stop		until 20 buffers have arrived, and no further
 *	orphan		fed 20 buffers by a pad that has no parent
 *	relink		linking a pad that has already ended, to one that refuses its events
 *	take		taking a buffer every 25 ms from the appsink "app", which counts too
 *	feed		giving 100 buffers, one every 2 ms, to the appsrc "app"
 *	relay		taking 30 ms over each buffer of the appsink "take", and giving a
 *			new one with its picture and its PTS to the appsrc "give", in the
 *			pipeline of the last description
 *	two		with the last description as a second pipeline
 *	watch		until each fakesink that is not named silent* has got 30 buffers
 *	rebuild		to the end, and twice more as a new pipeline
 *	freeze		taking one buffer from the appsink "app", and exiting 2 s later
 *	churn		adding, and later removing, the description as a bin, 1,000 times
 */
#include <err.h>
#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../tools/cameras/stamp.h"
#include "gstreamer/accelerator.h"

static GstElement *pipeline, *second;
static GHashTable *ages;
static GHashTable *counts;
static GMutex lock;
static GCond counted;
static guint total;

static void on_handoff(GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data)
{
	const char *name = g_intern_string(GST_OBJECT_NAME(sink));

	g_mutex_lock(&lock);
	g_hash_table_insert(
		counts, (gpointer)name,
		GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1));
	if (g_str_has_prefix(name, "seen"))
		g_hash_table_insert(
			ages, (gpointer)name,
			GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(ages, name)) +
					 stamp_age(buffer)));
	total++;
	g_cond_signal(&counted);
	g_mutex_unlock(&lock);
}

static void watch_sink(const GValue *value, gpointer data)
{
	const char *name = g_intern_string(GST_OBJECT_NAME(g_value_get_object(value)));

	if (!g_str_has_prefix(name, "silent") && !g_hash_table_contains(counts, name))
		g_hash_table_insert(counts, (gpointer)name, NULL);
	g_object_set(g_value_get_object(value), "signal-handoffs", TRUE, NULL);
	g_signal_connect(g_value_get_object(value), "handoff", G_CALLBACK(on_handoff), NULL);
}

static GstElement *watch_sinks(GstElement *bin)
{
	GstIterator *sinks;

	if (!bin)
		errx(2, "bad description");
	sinks = gst_bin_iterate_all_by_element_factory_name(GST_BIN(bin), "fakesink");
	gst_iterator_foreach(sinks, watch_sink, NULL);
	gst_iterator_free(sinks);
	stamp_watch(bin);
	return bin;
}

/* Until at least @goal buffers have arrived in all. Gives their number. */
static guint wait_for_total(guint goal)
{
	g_mutex_lock(&lock);
	while (total < goal)
		g_cond_wait(&counted, &lock);
	goal = total;
	g_mutex_unlock(&lock);
	return goal;
}

static void wait_for_buffers(guint more)
{
	wait_for_total(wait_for_total(0) + more);
}

static gboolean all_have_enough(void)
{
	GHashTableIter all;
	gpointer count;

	g_hash_table_iter_init(&all, counts);
	while (g_hash_table_iter_next(&all, NULL, &count))
		if (GPOINTER_TO_UINT(count) < 30)
			return FALSE;
	return TRUE;
}

static void wait_for_all(void)
{
	gint64 deadline = g_get_monotonic_time() + 30 * G_TIME_SPAN_SECOND;

	g_mutex_lock(&lock);
	while (!all_have_enough())
		if (!g_cond_wait_until(&counted, &lock, deadline))
			errx(1, "a sink got too few buffers");
	g_mutex_unlock(&lock);
}

static void wait_for_end(void)
{
	GstMessage *message = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), 60 * GST_SECOND,
							 GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

	if (!message || GST_MESSAGE_TYPE(message) != GST_MESSAGE_EOS)
		errx(1, "the pipeline did not reach its end");
	gst_message_unref(message);
}

static void seek_twice(void)
{
	for (int i = 0; i < 2; i++) {
		wait_for_buffers(8);
		if (!gst_element_seek_simple(pipeline, GST_FORMAT_TIME,
					     GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
					     i ? 0 : GST_SECOND))
			errx(1, "cannot seek");
	}
}

static void pause_once(void)
{
	wait_for_buffers(5);
	gst_element_set_state(pipeline, GST_STATE_PAUSED);
	g_usleep(600000);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
}

static void push_from_orphan(void)
{
	GstPad *pad = gst_pad_new("orphan", GST_PAD_SRC);
	GstPad *target = gst_bin_find_unlinked_pad(GST_BIN(pipeline), GST_PAD_SINK);
	GstSegment segment;

	gst_pad_set_active(pad, TRUE);
	gst_pad_link_full(pad, target, GST_PAD_LINK_CHECK_NOTHING);
	gst_segment_init(&segment, GST_FORMAT_BYTES);
	gst_pad_push_event(pad, gst_event_new_stream_start("orphan"));
	gst_pad_push_event(pad, gst_event_new_segment(&segment));
	for (int i = 0; i < 20; i++)
		gst_pad_push(pad, gst_buffer_new());
	gst_pad_push_event(pad, gst_event_new_eos());
	gst_object_unref(target);
	gst_object_unref(pad);
}

static void link_after_end(void)
{
	GstPad *pad = gst_pad_new("ended", GST_PAD_SRC), *peer = gst_pad_new("shut", GST_PAD_SINK);
	GstQuery *drain = gst_query_new_drain();

	gst_pad_set_active(pad, TRUE);
	gst_pad_push_event(pad, gst_event_new_stream_start("ended"));
	gst_pad_push_event(pad, gst_event_new_eos());
	gst_pad_link(pad, peer);
	gst_pad_peer_query(pad, drain);
	gst_query_unref(drain);
	gst_object_unref(pad);
	gst_object_unref(peer);
}

static void take_slowly(void)
{
	GstElement *sink = gst_bin_get_by_name(GST_BIN(pipeline), "app");

	for (GstSample *sample; g_signal_emit_by_name(sink, "pull-sample", &sample), sample;) {
		on_handoff(sink, NULL, NULL, NULL);
		gst_sample_unref(sample);
		g_usleep(25000);
	}
	gst_object_unref(sink);
}

static void feed_quickly(void)
{
	GstElement *source = gst_bin_get_by_name(GST_BIN(pipeline), "app");
	GstFlowReturn result;

	for (int i = 0; i < 100; i++) {
		GstBuffer *buffer = gst_buffer_new_allocate(NULL, 1, NULL);

		GST_BUFFER_PTS(buffer) = i * GST_MSECOND;
		g_signal_emit_by_name(source, "push-buffer", buffer, &result);
		gst_buffer_unref(buffer);
		g_usleep(2000);
	}
	g_signal_emit_by_name(source, "end-of-stream", &result);
	gst_object_unref(source);
}

static void relay(void)
{
	g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "take");
	g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(second), "give");
	GstFlowReturn result;

	for (GstSample *sample; g_signal_emit_by_name(sink, "pull-sample", &sample), sample;) {
		g_autoptr(GstBuffer) buffer = gst_buffer_copy_deep(gst_sample_get_buffer(sample));

		gst_sample_unref(sample);
		g_usleep(30000);
		g_signal_emit_by_name(source, "push-buffer", buffer, &result);
	}
	g_usleep(200000);
}

static GstPadProbeReturn probe_slowly(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
	g_usleep(20000);
	return GST_PAD_PROBE_OK;
}

static gboolean probe_add(GstElement *element, GstPad *pad, gpointer unused)
{
	return gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, probe_slowly, NULL, NULL) != 0;
}

static GstPadProbeReturn probe_for_ever(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
	static int buffers;

	if (++buffers == 6)
		g_usleep(G_MAXINT32);
	return GST_PAD_PROBE_OK;
}

static void probe_stick(GstElement *element)
{
	g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");

	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, probe_for_ever, NULL, NULL);
}

static void freeze(void)
{
	GstSample *sample;

	g_signal_emit_by_name(gst_bin_get_by_name(GST_BIN(pipeline), "app"), "pull-sample",
			      &sample);
	g_usleep(2000000);
	puts("{}");
	fflush(stdout);
	_Exit(0);
}

static GstElement *start(const char *description)
{
	GstElement *bin = watch_sinks(
		gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, NULL));
	g_autoptr(GstElement) probed = gst_bin_get_by_name(GST_BIN(bin), "probed");
	g_autoptr(GstElement) stuck = gst_bin_get_by_name(GST_BIN(bin), "stuck");

	if (stuck)
		probe_stick(stuck);
	if (probed)
		gst_element_foreach_pad(probed, probe_add, NULL);
	/* A proxysrc is told its sink by the program. */
	if (second) {
		g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(second), "proxied");
		g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(bin), "proxy");

		if (source)
			g_object_set(source, "proxysink", sink, NULL);
	}
	gst_element_set_state(bin, GST_STATE_PLAYING);
	return bin;
}

static void stop(GstElement *bin)
{
	gst_element_set_state(bin, GST_STATE_NULL);
	gst_object_unref(bin);
}

static void churn(const char *description)
{
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	for (int i = 0; i < 1000; i++) {
		GstElement *bin =
			watch_sinks(gst_parse_bin_from_description(description, FALSE, NULL));
		guint before = wait_for_total(0);

		gst_bin_add(GST_BIN(pipeline), bin);
		gst_element_sync_state_with_parent(bin);
		wait_for_total(before + 2);
		gst_element_set_state(bin, GST_STATE_NULL);
		gst_bin_remove(GST_BIN(pipeline), bin);
		/* A recorder that shares its CPU with other tests must be able to keep up. */
		g_usleep(4000);
	}
}

static void play(const char *scenario, const char *description)
{
	if (!strcmp(scenario, "churn")) {
		pipeline = gst_pipeline_new(NULL);
		churn(description);
		return;
	}
	for (int i = 0; i < 2 && !strcmp(scenario, "rebuild"); i++) {
		pipeline = start(description);
		wait_for_end();
		stop(pipeline);
	}
	pipeline = start(description);
	if (!strcmp(scenario, "seek"))
		seek_twice();
	else if (!strcmp(scenario, "pause"))
		pause_once();
	else if (!strcmp(scenario, "orphan"))
		push_from_orphan();
	else if (!strcmp(scenario, "relink"))
		link_after_end();
	else if (!strcmp(scenario, "take"))
		take_slowly();
	else if (!strcmp(scenario, "feed"))
		feed_quickly();
	else if (!strcmp(scenario, "relay"))
		relay();
	else if (!strcmp(scenario, "freeze"))
		freeze();
	if (!strcmp(scenario, "stop"))
		wait_for_buffers(20);
	else if (!strcmp(scenario, "watch"))
		wait_for_all();
	else
		wait_for_end();
}

static void print_count(gpointer name, gpointer count, gpointer data)
{
	printf("\"%s\": %u, ", (char *)name, GPOINTER_TO_UINT(count));
	if (g_hash_table_contains(ages, name))
		printf("\"age of %s\": %f, ", (char *)name,
		       (double)GPOINTER_TO_SIZE(g_hash_table_lookup(ages, name)) / 1000 /
			       GPOINTER_TO_UINT(count));
}

int main(int argc, char **argv)
{
	const char *gate = g_getenv("PLAY_GATE");
	char *description;

	if (argc < 3)
		errx(2, "usage: play SCENARIO DESCRIPTION...");
	gst_init(NULL, NULL);
	accelerator_register();
	counts = g_hash_table_new(NULL, NULL);
	ages = g_hash_table_new(NULL, NULL);
	if (gate)
		g_file_set_contents(gate, "", 0, NULL);
	while (gate && g_file_test(gate, G_FILE_TEST_EXISTS))
		g_usleep(5000);

	if (!strcmp(argv[1], "relay") || !strcmp(argv[1], "two")) {
		second = start(argv[--argc]);
		argv[argc] = NULL;
	}
	description = g_strjoinv(" ", argv + 2);
	play(argv[1], description);
	g_free(description);
	stop(pipeline);
	if (second)
		stop(second);

	printf("{ ");
	g_hash_table_foreach(counts, print_count, NULL);
	printf("\"total\": %u }\n", total);
	return 0;
}

/* GStreamer keeps its registry and its types for good. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}
