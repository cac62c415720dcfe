// SPDX-License-Identifier: MIT
/* The probes' idea of GStreamer's structs, against GStreamer's own. */
#include <gst/base/gstbasesrc.h>
#include <gst/gst.h>

#include "../../bpf/gst_abi.h"
#include "hooks/gst/describe.h"
#include "kselftest_harness.h"

TEST(offsets_are_those_of_the_headers)
{
	if (sizeof(void *) != 8)
		SKIP(return, "the probes are for 64-bit systems");
	EXPECT_EQ(offsetof(GTypeInstance, g_class), ABI_OBJECT_CLASS);
	EXPECT_EQ(offsetof(GstObject, name), ABI_OBJECT_NAME);
	EXPECT_EQ(offsetof(GstObject, parent), ABI_OBJECT_PARENT);
	EXPECT_EQ(offsetof(GstObject, flags), ABI_OBJECT_FLAGS);
	EXPECT_EQ(offsetof(GstPad, direction), ABI_PAD_DIRECTION);
	EXPECT_EQ(offsetof(GstPad, peer), ABI_PAD_PEER);
	EXPECT_EQ(offsetof(GstPad, getrangefunc), ABI_PAD_GETRANGE);
	EXPECT_EQ(offsetof(GstPad, iterintlinkfunc), ABI_PAD_ITERATE_LINKS);
	EXPECT_EQ(offsetof(GstElement, numsinkpads), ABI_ELEMENT_SINK_PADS);
	EXPECT_EQ(offsetof(GstElementClass, elementfactory), ABI_ELEMENT_CLASS_FACTORY);
	EXPECT_EQ(offsetof(GstBaseSrcClass, unlock), ABI_BASE_SRC_CLASS_UNLOCK);
	EXPECT_EQ(offsetof(struct video_encoder, input_segment.start), ABI_ENCODER_INPUT_START);
	EXPECT_EQ(offsetof(struct video_encoder, output_segment.start), ABI_ENCODER_OUTPUT_START);
	EXPECT_EQ(offsetof(GstBuffer, pts), ABI_BUFFER_PTS);
	EXPECT_EQ(offsetof(GstBuffer, offset), ABI_BUFFER_OFFSET);
	EXPECT_EQ(offsetof(GstEvent, type), ABI_EVENT_TYPE);
}

TEST(constants_are_those_of_the_headers)
{
	EXPECT_EQ(GST_PAD_SRC, ABI_DIRECTION_SRC);
	EXPECT_EQ(GST_EVENT_EOS, ABI_EVENT_EOS);
	EXPECT_EQ(GST_EVENT_FLUSH_STOP, ABI_EVENT_FLUSH_STOP);
	EXPECT_EQ(GST_ELEMENT_FLAG_SINK, ABI_FLAG_SINK);
	EXPECT_EQ(GST_ELEMENT_FLAG_SOURCE, ABI_FLAG_SOURCE);
	EXPECT_EQ(GST_STATE_CHANGE_READY_TO_PAUSED, ABI_READY_TO_PAUSED);
	EXPECT_EQ(GST_STATE_CHANGE_PAUSED_TO_PLAYING, ABI_PAUSED_TO_PLAYING);
	EXPECT_EQ(GST_STATE_CHANGE_READY_TO_NULL, ABI_READY_TO_NULL);
}

TEST(a_real_buffer_list_has_its_buffers_where_the_probes_look)
{
	GstBufferList *list;

	if (sizeof(void *) != 8)
		SKIP(return, "the probes are for 64-bit systems");
	g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
	gst_init(NULL, NULL);
	list = gst_buffer_list_new();
	for (int i = 0; i < 25; i++)
		gst_buffer_list_add(list, gst_buffer_new());
	ASSERT_EQ(25, G_STRUCT_MEMBER(guint, list, ABI_LIST_LENGTH));
	EXPECT_EQ(gst_buffer_list_get(list, 24),
		  G_STRUCT_MEMBER(GstBuffer **, list, ABI_LIST_BUFFERS)[24]);
	gst_buffer_list_unref(list);
}

TEST_HARNESS_MAIN
