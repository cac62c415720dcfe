// SPDX-License-Identifier: MIT
#include "interpret/gst/role.h"

#include <string.h>

#include "base/util.h"

/* Words in an element's "klass" string, and the roles that they imply. The first match decides. */
static const struct {
	const char *word;
	enum gst_role role;
} terms[] = {
	{ "Depayloader", GST_ROLE_DEPAYLOADER },
	{ "Payloader", GST_ROLE_PAYLOADER },
	{ "RTP", GST_ROLE_RELAY },
	{ "DTLS", GST_ROLE_RELAY },
	{ "Demux", GST_ROLE_DEMUXER },
	{ "Pars", GST_ROLE_PARSER },
	{ "Mux", GST_ROLE_MUXER },
	{ "Decoder", GST_ROLE_DECODER },
	{ "Encoder", GST_ROLE_ENCODER },
};

bool gst_class_says(const struct gst_element_info *info, const char *word)
{
	return strstr(info->class, word);
}

static enum gst_media media_of(const struct gst_element_info *info)
{
	bool video = gst_class_says(info, "Video") || gst_class_says(info, "Image");

	if (video == gst_class_says(info, "Audio"))
		return GST_MEDIA_UNKNOWN;
	return video ? GST_MEDIA_VIDEO : GST_MEDIA_AUDIO;
}

/*
 * Whether the element accepts any caps and has a generic klass, as queue and valve do. It can then
 * only hold, pass or discard buffers.
 */
static bool is_pass_through(const struct gst_element_info *info)
{
	return info->traits & GST_TRAIT_TAKES_ANY &&
	       (!strcmp(info->class, "Generic") || !strcmp(info->class, "Filter"));
}

static enum gst_role role_of(const struct gst_element_info *info, enum gst_media media)
{
	bool task = info->traits & GST_TRAIT_TASK, joins = info->traits & GST_TRAIT_MANY_SINKS;

	/* A bin has the flags of the sinks and the sources in it. */
	if (!info->sink_pads && !joins &&
	    (gst_class_says(info, "Source") || !(info->traits & GST_TRAIT_SINK)))
		return GST_ROLE_SOURCE;
	if (info->traits & GST_TRAIT_SINK || (!info->source_pads && gst_class_says(info, "Sink")))
		return GST_ROLE_SINK;
	if (is_pass_through(info))
		return task ? GST_ROLE_QUEUE : GST_ROLE_GATE;
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (gst_class_says(info, terms[i].word))
			return terms[i].role == GST_ROLE_RELAY && task &&
					       gst_class_says(info, "RTP") ?
				       GST_ROLE_JITTER_BUFFER :
				       terms[i].role;
	if (joins)
		return media ? GST_ROLE_MIXER : GST_ROLE_JOINER;
	return GST_ROLE_PLAIN;
}

static uint32_t source_flags(const struct gst_element_info *info, enum gst_media media)
{
	uint32_t flags = 0;

	if (!(info->traits & GST_TRAIT_NO_UNLOCK))
		flags |= GST_BEHAVIOUR_WAITS;
	else if (info->traits & GST_TRAIT_LIVE)
		flags |= GST_BEHAVIOUR_WAITS | GST_BEHAVIOUR_MAY_WAIT;
	if (!media && (gst_class_says(info, "File") || gst_class_says(info, "Network")))
		flags |= GST_BEHAVIOUR_PIECES;
	return flags;
}

struct gst_behaviour gst_behaviour_of(const struct gst_element_info *info)
{
	struct gst_behaviour behaviour = { .media = media_of(info) };
	bool source, sink;

	behaviour.role = role_of(info, behaviour.media);
	source = behaviour.role == GST_ROLE_SOURCE;
	sink = behaviour.role == GST_ROLE_SINK;
	if (source)
		behaviour.flags |= source_flags(info, behaviour.media);
	if (gst_class_says(info, "RTP") || gst_class_says(info, "DTLS"))
		behaviour.flags |= GST_BEHAVIOUR_RTP;
	if ((source || sink) && gst_class_says(info, "Generic") && !gst_class_says(info, "Bin"))
		behaviour.flags |= GST_BEHAVIOUR_APP;
	/* A sound device sets the pace by blocking, and offers that as a clock. */
	if ((source || sink) && info->traits & GST_TRAIT_PROVIDES_CLOCK)
		behaviour.flags |= GST_BEHAVIOUR_WAITS;
	/* These elements block one input while they serve another. */
	if (behaviour.role == GST_ROLE_JITTER_BUFFER || behaviour.role == GST_ROLE_JOINER ||
	    (behaviour.role == GST_ROLE_GATE && info->traits & GST_TRAIT_MANY_SINKS))
		behaviour.flags |= GST_BEHAVIOUR_WAITS;
	return behaviour;
}
