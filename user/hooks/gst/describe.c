// SPDX-License-Identifier: MIT
#include "hooks/gst/describe.h"

#include <gst/base/gstbasesink.h>
#include <gst/base/gstbasesrc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hooks/gst/app.h"
#include "hooks/gst/object.h"

#define copy_name(to, object) g_strlcpy(to, GST_OBJECT_NAME(object) ?: "", sizeof(to))

/* Whether @name is one that GStreamer generates: the type's name without "Gst", and a number. */
static bool is_numbered(GstElement *element, const char *name)
{
	const char *type = G_OBJECT_TYPE_NAME(element);
	size_t length;

	if (!strncmp(type, "Gst", 3))
		type += 3;
	length = strlen(type);
	if (g_ascii_strncasecmp(name, type, length))
		return false;
	name += length + (name[length] == '-');
	return *name && !name[strspn(name, "0123456789")];
}

static __u32 template_traits(GstElement *element)
{
	__u32 traits = 0;

	for (GList *at = GST_ELEMENT_GET_CLASS(element)->padtemplates; at; at = at->next) {
		const GstPadTemplate *template = at->data;
		bool sink = template->direction == GST_PAD_SINK;

		if (sink && template->caps && gst_caps_is_any(template->caps))
			traits |= GST_TRAIT_TAKES_ANY;
		if (template->presence != GST_PAD_ALWAYS)
			traits |= sink ? GST_TRAIT_MANY_SINKS : GST_TRAIT_MANY_SOURCES;
	}
	return traits;
}

static const char *caps_name(const GstCaps *caps)
{
	return caps && gst_caps_get_size(caps) ?
		       gst_structure_get_name(gst_caps_get_structure(caps, 0)) :
		       "";
}

static __u32 source_pad_traits(GstElement *element)
{
	g_autoptr(GstPad) pad = object_first_source(element);
	g_autoptr(GstPad) peer = pad ? object_peer(pad) : NULL;
	__u32 traits = pad && pad->task ? GST_TRAIT_TASK : 0;

	if (peer && peer->padtemplate &&
	    g_str_has_suffix(caps_name(peer->padtemplate->caps), "rtcp"))
		traits |= GST_TRAIT_RTCP;
	return traits;
}

static __u32 element_traits(GstElement *element)
{
	__u32 traits = template_traits(element) | source_pad_traits(element);

	if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK))
		traits |= GST_TRAIT_SINK;
	if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SOURCE))
		traits |= GST_TRAIT_SOURCE;
	if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_PROVIDE_CLOCK))
		traits |= GST_TRAIT_PROVIDES_CLOCK;
	if (GST_IS_BASE_SRC(element) && !GST_BASE_SRC_GET_CLASS(element)->unlock)
		traits |= GST_TRAIT_NO_UNLOCK;
	if (GST_IS_BASE_SRC(element) && GST_BASE_SRC_CAST(element)->is_live)
		traits |= GST_TRAIT_LIVE;
	if (GST_IS_BASE_SINK(element) && GST_BASE_SINK_CAST(element)->sync)
		traits |= GST_TRAIT_SYNCS;
	if (GST_IS_BASE_SINK(element) && GST_BASE_SINK_CAST(element)->max_lateness >= 0)
		traits |= GST_TRAIT_DROPS_LATE;
	return traits;
}

/*
 * If the element reads or writes a pipe, by its "fd" or "location", a hash of that pipe; or zero.
 */
static __u64 element_pipe(GstElement *element)
{
	g_autofree char *path = NULL;
	struct stat file;
	int fd = -1;

	if (!object_class_says(element, "File"))
		return 0;
	if (object_has(element, "fd", G_TYPE_INT))
		g_object_get(element, "fd", &fd, NULL);
	else if (object_has(element, "location", G_TYPE_STRING))
		g_object_get(element, "location", &path, NULL);
	if ((path ? stat(path, &file) : fstat(fd, &file)) || !S_ISFIFO(file.st_mode))
		return 0;
	return file.st_ino * 0x9e3779b97f4a7c15ULL + file.st_dev;
}

/*
 * The delay that the element is configured to add, as in struct gst_element_info. A jitter buffer
 * has it as "latency", and a queue as the minimum level that it fills up to.
 */
static __s64 element_delay(GstElement *element)
{
	guint milliseconds = 0, buffers = 0;
	guint64 time = 0;

	if (object_class_says(element, "RTP") && object_has(element, "latency", G_TYPE_UINT))
		g_object_get(element, "latency", &milliseconds, NULL);
	else if (object_has(element, "min-threshold-time", G_TYPE_UINT64) &&
		 object_has(element, "min-threshold-buffers", G_TYPE_UINT))
		g_object_get(element, "min-threshold-time", &time, "min-threshold-buffers",
			     &buffers, NULL);
	return buffers ? -1 : (__s64)(time + milliseconds * GST_MSECOND);
}

/* An element in the middle of a pipeline may limit the rate, as clocksync and videorate do. */
static __u32 pacing_traits(GstElement *element)
{
	gboolean syncs = FALSE;

	if (element->numsinkpads && object_has(element, "sync", G_TYPE_BOOLEAN))
		g_object_get(element, "sync", &syncs, NULL);
	return (syncs ? GST_TRAIT_SYNCS : 0) |
	       (object_has(element, "drop-only", G_TYPE_BOOLEAN) ? GST_TRAIT_RESAMPLES : 0);
}

static void describe_mixer(GstElement *element, struct gst_element_info *info)
{
	guint64 latency = 0;

	if (!object_is_a(element, "GstVideoAggregator") ||
	    !object_has(element, "latency", G_TYPE_UINT64))
		return;
	g_object_get(element, "latency", &latency, NULL);
	info->delay = (__s64)MIN(latency, G_MAXINT64);
	info->traits |= GST_TRAIT_MIXES_PICTURES;
}

/* The values of "leaky" are those of GstQueueLeaky: no, upstream and downstream. */
static struct gst_queue_limits element_limits(GstElement *element)
{
	struct gst_queue_limits limits = { 0 };
	guint64 time = 0;
	gint leaky = 0;

	if (!object_has(element, "leaky", G_TYPE_ENUM) ||
	    !object_has(element, "max-size-buffers", G_TYPE_UINT) ||
	    !object_has(element, "max-size-bytes", G_TYPE_UINT) ||
	    !object_has(element, "max-size-time", G_TYPE_UINT64))
		return limits;
	g_object_get(element, "leaky", &leaky, "max-size-buffers", &limits.buffers,
		     "max-size-bytes", &limits.bytes, "max-size-time", &time, NULL);
	limits.microseconds = MIN(time / GST_USECOND, G_MAXUINT32);
	limits.policy = GST_POLICY_WAITS + leaky;
	return limits;
}

static void copy_uri(GstElement *element, struct gst_element_info *info)
{
	g_autofree char *uri = NULL;

	if (!element->numsinkpads && GST_IS_URI_HANDLER(element) && object_can_lock(element))
		uri = gst_uri_handler_get_uri(GST_URI_HANDLER(element));
	g_strlcpy(info->uri, uri ?: "", sizeof(info->uri));
}

void describe_element(GstElement *element, GstObject *parent, enum occasion occasion,
		      struct gst_element_info *info)
{
	GstElementFactory *factory = gst_element_get_factory(element);

	info->element = (guintptr)element;
	info->parent = (guintptr)parent;
	info->process = getpid();
	info->sink_pads = element->numsinkpads;
	info->source_pads = element->numsrcpads;
	copy_name(info->name, element);
	if (factory)
		copy_name(info->factory, factory);
	g_strlcpy(info->class, gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS) ?: "",
		  sizeof(info->class));
	info->traits = element_traits(element);
	if (occasion >= OCCASION_CHANGING) {
		info->pipe = element_pipe(element);
		copy_uri(element, info);
	}
	if (occasion == OCCASION_PUSHING && !GST_IS_BIN(element)) {
		info->delay = element_delay(element);
		info->limits = element_limits(element);
		info->traits |= app_traits(element);
		info->traits |= element->numsrcpads ? pacing_traits(element) : 0;
		describe_mixer(element, info);
	}
	if (is_numbered(element, info->name))
		info->traits |= GST_TRAIT_NUMBERED;
	if (object_is_a(element, "GstVideoEncoder")) {
		const struct video_encoder *encoder = (const void *)element;

		info->pts_shift =
			(gint64)(encoder->output_segment.start - encoder->input_segment.start);
	}
}

void describe_end(GstPad *pad, GstElement *owner, struct gst_end_info *end)
{
	copy_name(end->pad, pad);
	end->element = (guintptr)owner;
	end->ghost = GST_IS_PROXY_PAD(pad);
}

bool describe_caps(GstPad *pad, struct gst_link_info *info)
{
	g_autoptr(GstCaps) caps = object_can_lock(pad) ? gst_pad_get_current_caps(pad) : NULL;
	const char *name = caps_name(caps), *media = name;
	int frames, seconds;

	if (*name &&
	    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames,
				       &seconds) &&
	    frames > 0 && seconds > 0)
		info->rate = MIN(1000ULL * frames / seconds, G_MAXUINT32);
	if (g_str_has_prefix(name, "application/x-") &&
	    (g_str_has_suffix(name, "rtp") || g_str_has_suffix(name, "rtcp"))) {
		info->traits |= GST_LINK_PACKETS;
		media = gst_structure_get_string(gst_caps_get_structure(caps, 0), "media") ?: "";
	}
	if (g_str_has_prefix(media, "video") || g_str_has_prefix(media, "image"))
		info->traits |= GST_LINK_VIDEO;
	else if (g_str_has_prefix(media, "audio"))
		info->traits |= GST_LINK_AUDIO;
	return !*name || info->traits & GST_LINK_PACKETS || !strcmp(name, "application/x-dtls");
}
