/* SPDX-License-Identifier: MIT */
/*
 * A muxer (an output file or connection), which is reported as the stage "write". A packet may wait
 * in it twice: in the queue that interleaves the streams, and then for the end of its segment.
 */
#ifndef INTERPRET_FFMPEG_MUXER_H
#define INTERPRET_FFMPEG_MUXER_H

#include "interpret/ffmpeg/stage_row.h"

enum segmenting {
	SEGMENTS_NONE,
	SEGMENTS_AT_OPEN, /* it opens a file only when a segment is complete */
	SEGMENTS_AT_KEY, /* it opens other files too, but ends a segment only at a key frame */
	SEGMENTS_UNSEEN, /* it uploads the segments, at times that no traced call shows */
};

struct muxer {
	struct context *context;
	unsigned int number;
	char kind[sizeof(((struct ffmpeg_name *)0)->kind)];
	enum segmenting segmenting;
	uint32_t pipe;
	bool saw_all; /* every call since it was made has been seen */
	struct output_stream *streams; /* by index */
	size_t stream_capacity;
	struct stage_row *row; /* that of its latest packet */
	uint64_t packets; /* how many packets have left the interleaving queue */
	/* These are about the call that is under way. */
	struct output_stream *current;
	uint64_t packets_at_entry;
	bool counted; /* muxer_count() has told what left the queue */
	bool opened_file;
	int64_t work;
};

void muxer_name(struct muxer *muxer, const struct ffmpeg_name *name);

void muxer_enter(struct muxer *muxer, const struct call *call);
void muxer_count(struct muxer *muxer, const struct ffmpeg_written *written);
void muxer_send_rtp(struct muxer *muxer, const struct call *call);
void muxer_return(struct muxer *muxer, const struct call *call);

/* The row for a call that has no packet. May be NULL. */
struct stage_row *muxer_main_row(struct muxer *muxer, const struct call *call);

/* Records were lost, so the fate of the packets inside is unknown. */
void muxer_lose(struct muxer *muxer, const struct call *call);

/* The muxer is gone. The packets that were still inside are reported as ongoing. */
void muxer_release(struct muxer *muxer, const struct call *call);

#endif
