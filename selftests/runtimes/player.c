// SPDX-License-Identifier: MIT
/*
 * player element|appsink [FRAMES]: runs a stand-in's model on each frame of a GStreamer pipeline.
 */
#include <gst/gst.h>
#include <stdint.h>
#include <string.h>

int rknn_init(uintptr_t *context, void *model, uint32_t size, uint32_t flag, void *extend);
int rknn_run(uintptr_t context, void *extend);

static uintptr_t model;

static void detect(GstElement *element, GstBuffer *buffer, void *unused)
{
	rknn_run(model, NULL);
}

int main(int argc, char **argv)
{
	GstElement *pipeline, *sink;
	GstSample *sample;

	gst_init(NULL, NULL);
	rknn_init(&model, "model.rknn", 0, 0, (void *)0x1004);
	pipeline = gst_parse_launch(
		g_strdup_printf("videotestsrc name=door num-buffers=%s ! identity name=detect ! "
				"appsink name=sink sync=false max-buffers=1",
				argv[2] ?: "6"),
		NULL);
	sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
	if (!strcmp(argv[1], "element"))
		g_signal_connect(gst_bin_get_by_name(GST_BIN(pipeline), "detect"), "handoff",
				 G_CALLBACK(detect), NULL);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	while (g_signal_emit_by_name(sink, "pull-sample", &sample), sample) {
		if (!strcmp(argv[1], "appsink"))
			rknn_run(model, NULL);
		gst_sample_unref(sample);
	}
	return gst_element_set_state(pipeline, GST_STATE_NULL) == GST_STATE_CHANGE_FAILURE;
}
