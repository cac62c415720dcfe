// SPDX-License-Identifier: MIT
/* The probes' idea of GStreamer's structs, against GStreamer's own. */
#include <gst/base/gstbasesink.h>
#include <gst/base/gstbasesrc.h>
#include <gst/video/video.h>
#include <unistd.h>

#include "kselftest_harness.h"

#if WITH_BPF
#include "source/bpf/gst_hooks.h"
#include "source/bpf/gst_scan.h"

#include "../../bpf/gst_abi.h"

#define EXPECT_AT(type, member, offset) EXPECT_EQ(offsetof(type, member), offset)

TEST(offsets_are_those_of_the_headers)
{
	EXPECT_AT(GList, data, ABI_LIST_DATA);
	EXPECT_AT(GList, next, ABI_LIST_NEXT);
	EXPECT_AT(GArray, data, ABI_ARRAY_DATA);
	EXPECT_AT(GValue, g_type, ABI_VALUE_TYPE);
	EXPECT_AT(GValue, data, ABI_VALUE_DATA);
	EXPECT_AT(GTypeInstance, g_class, ABI_OBJECT_CLASS);
	EXPECT_AT(GstObject, name, ABI_OBJECT_NAME);
	EXPECT_AT(GstObject, parent, ABI_OBJECT_PARENT);
	EXPECT_AT(GstObject, flags, ABI_OBJECT_FLAGS);
	EXPECT_AT(GstPad, direction, ABI_PAD_DIRECTION);
	EXPECT_AT(GstPad, stream_rec_lock, ABI_PAD_STREAM_LOCK);
	EXPECT_AT(GstPad, task, ABI_PAD_TASK);
	EXPECT_AT(GHookList, hooks, ABI_HOOKS_FIRST);
	EXPECT_AT(GHook, next, ABI_HOOK_NEXT);
	EXPECT_AT(GHook, flags, ABI_HOOK_FLAGS);
	EXPECT_AT(GstPadProbeInfo, type, ABI_PROBE_INFO_TYPE);
	EXPECT_AT(GstPad, probes, ABI_PAD_PROBES);
	EXPECT_AT(GstPad, peer, ABI_PAD_PEER);
	EXPECT_AT(GstPad, iterintlinkfunc, ABI_PAD_ITERATE_LINKS);
	EXPECT_AT(GstProxyPad, priv, ABI_GHOST_PRIVATE);
	EXPECT_AT(GstPadTemplate, direction, ABI_TEMPLATE_DIRECTION);
	EXPECT_AT(GstPadTemplate, presence, ABI_TEMPLATE_PRESENCE);
	EXPECT_AT(GstPadTemplate, caps, ABI_TEMPLATE_CAPS);
	EXPECT_AT(GstElement, current_state, ABI_ELEMENT_STATE);
	EXPECT_AT(GstElement, pending_state, ABI_ELEMENT_PENDING_STATE);
	EXPECT_AT(GstElement, numsrcpads, ABI_ELEMENT_SOURCE_COUNT);
	EXPECT_AT(GstElement, srcpads, ABI_ELEMENT_SOURCE_PADS);
	EXPECT_AT(GstElement, numsinkpads, ABI_ELEMENT_SINK_COUNT);
	EXPECT_AT(GstElement, sinkpads, ABI_ELEMENT_SINK_PADS);
	EXPECT_AT(GstElementClass, metadata, ABI_ELEMENT_CLASS_METADATA);
	EXPECT_AT(GstElementClass, elementfactory, ABI_ELEMENT_CLASS_FACTORY);
	EXPECT_AT(GstElementClass, padtemplates, ABI_ELEMENT_CLASS_TEMPLATES);
	EXPECT_AT(GstBin, children, ABI_BIN_CHILDREN);
	EXPECT_AT(GstBaseSrc, srcpad, ABI_BASE_SRC_PAD);
	EXPECT_AT(GstBaseSrc, is_live, ABI_BASE_SRC_IS_LIVE);
	EXPECT_AT(GstBaseSrc, priv, ABI_BASE_SRC_PRIVATE);
	EXPECT_EQ(sizeof(GstBaseSrc), ABI_BASE_SRC_SIZE);
	EXPECT_AT(GstBaseSrcClass, unlock, ABI_BASE_SRC_CLASS_UNLOCK);
	EXPECT_AT(GstBaseSink, sinkpad, ABI_BASE_SINK_PAD);
	EXPECT_AT(GstBaseSink, priv, ABI_BASE_SINK_PRIVATE);
	EXPECT_AT(GstVideoEncoder, input_segment.start, ABI_ENCODER_INPUT_START);
	EXPECT_AT(GstVideoEncoder, output_segment.start, ABI_ENCODER_OUTPUT_START);
	EXPECT_AT(GstVideoAggregatorPad, priv, ABI_MIXER_PAD_PRIVATE);
	EXPECT_AT(GstAllocator, mem_type, ABI_ALLOCATOR_TYPE);
	EXPECT_AT(GstMiniObject, refcount, ABI_MINI_REFERENCES);
	EXPECT_AT(GstMiniObject, flags, ABI_MINI_FLAGS);
	EXPECT_AT(GstMiniObject, dispose, ABI_MINI_DISPOSE);
	EXPECT_AT(GstBuffer, pts, ABI_BUFFER_PTS);
	EXPECT_AT(GstBuffer, offset, ABI_BUFFER_OFFSET);
	EXPECT_AT(GstMemory, allocator, ABI_MEMORY_ALLOCATOR);
	EXPECT_AT(GstMemory, offset, ABI_MEMORY_OFFSET);
	EXPECT_AT(GstMemory, size, ABI_MEMORY_SIZE);
	EXPECT_AT(GstEvent, type, ABI_EVENT_TYPE);
}

TEST(constants_are_those_of_the_headers)
{
	EXPECT_EQ(G_TYPE_STRING, ABI_TYPE_STRING);
	EXPECT_EQ(G_HOOK_FLAG_USER_SHIFT, ABI_HOOK_USER_SHIFT);
	EXPECT_EQ(GST_PAD_PROBE_TYPE_BLOCKING, ABI_PROBE_BLOCKING);
	EXPECT_EQ(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, ABI_PROBE_BUFFERS);
	EXPECT_EQ(GST_PAD_SRC, ABI_DIRECTION_SRC);
	EXPECT_EQ(GST_PAD_ALWAYS, ABI_PRESENCE_ALWAYS);
	EXPECT_EQ(GST_EVENT_EOS, ABI_EVENT_EOS);
	EXPECT_EQ(GST_EVENT_FLUSH_STOP, ABI_EVENT_FLUSH_STOP);
	EXPECT_EQ(GST_ELEMENT_FLAG_SINK, ABI_FLAG_SINK);
	EXPECT_EQ(GST_ELEMENT_FLAG_SOURCE, ABI_FLAG_SOURCE);
	EXPECT_EQ(GST_ELEMENT_FLAG_PROVIDE_CLOCK, ABI_FLAG_PROVIDES_CLOCK);
	EXPECT_EQ(GST_CAPS_FLAG_ANY, ABI_FLAG_ANY_CAPS);
	EXPECT_EQ(GST_BUFFER_FLAG_DISCONT, ABI_FLAG_DISCONT);
	EXPECT_EQ(GST_BUFFER_FLAG_DELTA_UNIT, ABI_FLAG_DELTA);
	EXPECT_EQ(GST_FLOW_EOS, ABI_FLOW_EOS);
	EXPECT_EQ(GST_STATE_PLAYING, ABI_STATE_PLAYING);
	EXPECT_EQ(GST_STATE_CHANGE_NULL_TO_READY, ABI_NULL_TO_READY);
	EXPECT_EQ(GST_STATE_CHANGE_READY_TO_PAUSED, ABI_READY_TO_PAUSED);
	EXPECT_EQ(GST_STATE_CHANGE_PAUSED_TO_PLAYING, ABI_PAUSED_TO_PLAYING);
	EXPECT_EQ(GST_STATE_CHANGE_PLAYING_TO_PAUSED, ABI_PLAYING_TO_PAUSED);
	EXPECT_EQ(GST_STATE_CHANGE_PAUSED_TO_READY, ABI_PAUSED_TO_READY);
	EXPECT_EQ(GST_STATE_CHANGE_READY_TO_NULL, ABI_READY_TO_NULL);
}

FIXTURE(objects)
{
	struct gst_probe_target target;
};

FIXTURE_SETUP(objects)
{
	struct symbols symbols;
	struct mapping core;

	g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
	gst_init(NULL, NULL);
	ASSERT_EQ(mapping_find(getpid(), GST_CORE_LIBRARY, &core), 0);
	ASSERT_EQ(symbols_open(&symbols, mapping_open(&core)), 0);
	ASSERT_EQ(gst_hooks_find_target(&self->target, &core, &symbols), 0);
	symbols_close(&symbols);
}

FIXTURE_TEARDOWN(objects)
{
}

TEST_F(objects, a_real_buffer_has_its_memory_and_data_where_the_probes_look)
{
	static char data[20];
	GstBuffer *buffer = gst_buffer_new_wrapped_full(0, data, sizeof(data), 0, 8, NULL, NULL);
	GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
	guint count = self->target.layout.buffer_memory_count;

	EXPECT_EQ(G_STRUCT_MEMBER(guint, buffer, count), 1);
	EXPECT_EQ(G_STRUCT_MEMBER(GstMemory *, buffer, count + 8), memory);
	EXPECT_EQ(G_STRUCT_MEMBER(char *, memory, self->target.layout.memory_data), &data[0]);
	EXPECT_EQ(gst_buffer_get_max_memory(), ABI_BUFFER_MAX_MEMORIES);
	gst_buffer_unref(buffer);
}

TEST_F(objects, a_real_buffer_list_has_its_buffers_where_the_probes_look)
{
	GstBufferList *list = gst_buffer_list_new_sized(32);

	for (int i = 0; i < 25; i++)
		gst_buffer_list_add(list, gst_buffer_new());
	ASSERT_EQ(G_STRUCT_MEMBER(guint, list, ABI_BUFFER_LIST_LENGTH), 25);
	EXPECT_EQ(G_STRUCT_MEMBER(guint, list, ABI_BUFFER_LIST_CAPACITY), 32);
	EXPECT_EQ(G_STRUCT_MEMBER(GstBuffer **, list, ABI_BUFFER_LIST_BUFFERS)[24],
		  gst_buffer_list_get(list, 24));
	gst_buffer_list_unref(list);
}

static void element_list(void *text, struct gst_probe_description *found)
{
	const struct gst_element_info *info = &found->description.element;

	if (found->record.kind == GST_RECORD_ELEMENT)
		g_string_append_printf(text, "%s in %s: %s, %s\n", info->name,
				       info->parent ? GST_OBJECT_NAME(info->parent) : "nothing",
				       info->factory, info->class);
}

TEST_F(objects, a_scan_gives_each_bin_before_its_children)
{
	GstElement *pipeline = gst_element_factory_make("pipeline", "shop");
	GstElement *bin = gst_element_factory_make("bin", "door");
	GString *text = g_string_new("");

	gst_bin_add(GST_BIN(pipeline), bin);
	gst_bin_add(GST_BIN(bin), gst_element_factory_make("bin", "inner"));
	gst_scan_pipeline(&(struct gst_scan){ &self->target, element_list, text, NULL },
			  (uintptr_t)pipeline);
	EXPECT_STREQ(text->str, "shop in nothing: pipeline, Generic/Bin\n"
				"door in shop: bin, Generic/Bin\n"
				"inner in door: bin, Generic/Bin\n");
	g_string_free(text, TRUE);
	gst_object_unref(pipeline);
}
#else
TEST(the_probes_know_the_structs)
{
	SKIP(return, "built without eBPF");
}
#endif

TEST_HARNESS_MAIN
