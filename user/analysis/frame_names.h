/* SPDX-License-Identifier: MIT */
/*
 * What people call a frame. Its key may be a count, a PTS in ns, or something that means nothing to
 * them, such as an RTP timestamp. No source says which, so the way a stream's keys advance decides.
 */
#ifndef ANALYSIS_FRAME_NAMES_H
#define ANALYSIS_FRAME_NAMES_H

#include "base/table.h"
#include "lineage/visit.h"
#include "model/names.h"

/* To initialize, set @names and @window and zero the rest. */
struct frame_names {
	const struct names *names;
	struct window window;

	struct table streams;
	size_t blocks; /* of keys, in all the streams */
	int status; /* 0 or -ENOMEM */
};

struct frame_name {
	char text[48];
};

void frame_names_see(struct frame_names *frames, const struct visit *visit);

/*
 * Of the frame that was in @stage at @time: "frame 7" for a count, "frame at PTS 7.969 s", or else
 * "frame #151", which is the 151st of its stream in the window.
 */
struct frame_name frame_name(const struct frame_names *frames, uint32_t stage, uint32_t stream,
			     int64_t key, int64_t time);

void frame_names_release(struct frame_names *frames);

#endif
