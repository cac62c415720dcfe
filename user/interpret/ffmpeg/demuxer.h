/* SPDX-License-Identifier: MIT */
/*
 * A demuxer (an input file, device or connection), which is reported as the stage "read". Each
 * packet gets its frame's identity here.
 */
#ifndef INTERPRET_FFMPEG_DEMUXER_H
#define INTERPRET_FFMPEG_DEMUXER_H

#include "interpret/ffmpeg/stage_row.h"
#include "interpret/ffmpeg/transit.h"

struct demuxer {
	struct context *context;
	unsigned int number;
	uint16_t opening;
	char *url; /* NULL until it has been named */
	char kind[sizeof(((struct ffmpeg_name *)0)->kind)];
	bool live; /* packets come when the other end sends them */
	bool has_read, ended;
	bool saw_all; /* every packet since it was opened has been seen to come out */
	uint32_t pipe;
	struct transit rtp;
	int64_t probing_reported_at;
	struct table streams; /* by index */
	struct table kept; /* the packets that probing has read ahead, by address */
	uint16_t main_index; /* the index of the stream of its latest video packet */
	int64_t work; /* time in its calls that no packet has been charged for */
	double target; /* of the latest seek, in seconds; or NAN */
};

void demuxer_init(struct demuxer *demuxer, struct context *context, unsigned int number);
void demuxer_name(struct demuxer *demuxer, const struct ffmpeg_name *name);

/* While it analyses the streams, the call @probe has read the packet of @call and buffered it. */
void demuxer_keep(struct demuxer *demuxer, const struct call *probe, const struct call *call);

void demuxer_receive_rtp(struct demuxer *demuxer, const struct call *call);
void demuxer_return(struct demuxer *demuxer, const struct call *call);

/*
 * The row in which to show a call that has not returned, and whose stream is therefore not known
 * yet. May be NULL.
 */
struct stage_row *demuxer_main_row(struct demuxer *demuxer, const struct call *call);

void demuxer_release(struct demuxer *demuxer);

#endif
