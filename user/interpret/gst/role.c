// SPDX-License-Identifier: MIT
#include "interpret/gst/role.h"

#include <fnmatch.h>

#include "base/util.h"

/* The first match wins. */
static const struct {
	const char *pattern;
	enum gst_role role;
} roles[] = {
	{ "@(queue|queue2|multiqueue)", GST_ROLE_QUEUE },
	{ "rtpjitterbuffer", GST_ROLE_REORDER },
	{ "@(valve|identity|input-selector|output-selector)", GST_ROLE_GATE },
	{ "videorate", GST_ROLE_RATE },
	{ "*depay*", GST_ROLE_PARSER },
	{ "@(rtp*|srtp*|dtls*|*pay|*pay2|typefind)", GST_ROLE_PAYLOADER },
	{ "@(*demux*|deinterleave)", GST_ROLE_DEMUXER },
	{ "@(*parse*|audiobuffersplit)", GST_ROLE_PARSER },
	{ "*mux*", GST_ROLE_MUXER },
	{ "@(!(gloverlay)compositor*|*mixer*|*interleave|adder|liveadder|gl@(mosaic|stereomix)|vaapioverlay)",
	  GST_ROLE_MIXER },
	{ "@(*dec|*dec_*|*dec-*|*decoder*|*decode|faad)", GST_ROLE_DECODER },
	{ "@(*enc|*enc_*|*enc-*|*encoder*|*encode*)", GST_ROLE_ENCODER },
};

static const struct {
	const char *pattern;
	uint32_t habit;
} habits[] = {
	/* Sound devices set the pace by blocking, and not through a clock. */
	{ "@(alsa|pulse|oss|oss4|tinyalsa|*audio)@(src|sink)", GST_HABIT_WAITS },
	{ "multiqueue", GST_HABIT_KEEPS_UNLINKED },
	{ "queue2", GST_HABIT_POURS },
	{ "appsink", GST_HABIT_HANDS_OVER },
	/* Encoders of pictures. Those of sound cut their input anew. */
	{ "*@(26[456]|hevc|vp[89]|av1|jpeg|png|webp|theora|mpeg[24]|video)*enc*",
	  GST_HABIT_ONE_FOR_ONE },
	{ "*enc_@(*26[1345]*|hevc*|vp[89]|*jpeg*|png|mpeg[124]*|prores*|ffv1)",
	  GST_HABIT_ONE_FOR_ONE },
	/* These hold one input back while another runs. */
	{ "@(input-selector|concat|funnel|rtpfunnel|streamsynchronizer)", GST_HABIT_WAITS },
	{ "@(file|splitfile|fd|gio|giostream|udp|tcp*|socket|srt*|*http|rtmp*|dvb|nice)src",
	  GST_HABIT_PIECES },
};

struct gst_nature gst_nature_of(const struct gst_end_info *end)
{
	struct gst_nature nature = { GST_ROLE_PLAIN, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		if (!fnmatch(habits[i].pattern, end->factory, FNM_EXTMATCH))
			nature.habits |= habits[i].habit;
	for (size_t i = 0; i < ARRAY_SIZE(roles) && !nature.role; i++)
		if (!fnmatch(roles[i].pattern, end->factory, FNM_EXTMATCH))
			nature.role = roles[i].role;

	if (end->traits & GST_END_SINK) {
		nature.role = GST_ROLE_SINK;
	} else if (!end->sink_pads && nature.role != GST_ROLE_MIXER) {
		nature.role = GST_ROLE_SOURCE;
		if (!(end->traits & GST_END_GENERATES))
			nature.habits |= GST_HABIT_WAITS;
	}
	return nature;
}
