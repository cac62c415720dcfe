/* SPDX-License-Identifier: MIT */
/* The rows of the report that FFmpeg's objects fill, how they are named, and their events. */
#ifndef INTERPRET_FFMPEG_STAGE_ROW_H
#define INTERPRET_FFMPEG_STAGE_ROW_H

#include "interpret/ffmpeg/context.h"

enum job {
	JOB_READ,
	JOB_DECODE,
	JOB_PROGRAM,
	JOB_FILTER,
	JOB_ENCODE,
	JOB_WRITE,
};

/* A stream in one process. It lasts as long as any of its rows. */
struct stream_use {
	unsigned int rows[JOB_WRITE + 1];
	uint16_t opening; /* of its latest frame from an input */
	bool has_overall; /* a frame of it has come to the end */
	uint64_t early_drops[CAUSE_COUNT]; /* for OVERALL, from before that */
	const struct stage_row *overall_writer; /* the output at which it does */
	bool overall_is_encoded;
};

/* What one object does for one stream. */
struct stage_row {
	struct list_link link;
	struct context *context;
	struct stream_use *use;
	const void *owner;
	enum job job;
	unsigned int number; /* as in "encode 2" */
	uint32_t stage, stream;
	uint32_t thread; /* that of its first frame */
	uint16_t index;
	bool unnamed; /* the stream's origin is not known */
};

struct row_owner {
	const void *object;
	enum job job;
	unsigned int number; /* zero for the first that no other row of the stream has */
	const char *factory; /* may be empty */
	uint16_t index; /* tells apart the object's streams of unknown origin */
};

/*
 * @owner's row for the stream of @origin, or if that is NULL, for a stream of its own. @call gives
 * the media and the thread. NULL if there is no room, which has been reported.
 */
struct stage_row *stage_row_get(struct context *context, struct row_owner owner,
				const struct call *call, const struct origin *origin);
void stage_rows_close(struct context *context, const void *owner);

/* The first of the streams @prefix0, @prefix1 and so on for which no row has @job. */
uint32_t stage_rows_spare_stream(struct context *context, const char *prefix, enum job job);

/* The stage that a row of @owner has. It needs a number. */
uint32_t stage_rows_stage(struct context *context, struct row_owner owner, uint8_t media);

/* @event needs no stage, and the frame gives its stream, key and opening. */
void stage_row_emit(const struct stage_row *row, struct frame_identity frame, struct event event);

/* A begin, a stop or any other event that has only a time and a thread. */
void stage_row_mark(const struct stage_row *row, struct frame_identity frame, uint8_t kind,
		    int64_t time, uint32_t thread);

void stage_row_drop(const struct stage_row *row, struct frame_identity frame, enum drop_cause cause,
		    const struct call *call);

/* Report @work that no end accounts for. */
void stage_row_work(const struct stage_row *row, int64_t work, const struct call *call);

void stage_row_fact(const struct stage_row *row, enum fact fact, int64_t value,
		    const struct call *call);

/* @child, which enters @row, is made from the frame of @parent. */
void stage_row_link(const struct stage_row *row, struct frame_identity child,
		    const struct origin *parent, const struct call *call);

/* @frame comes or goes as RTP, with the SSRC and the time stamp in @token. */
void stage_row_link_rtp(const struct stage_row *row, struct frame_identity frame, int64_t token,
			const struct call *call);

/* The stage may discard frames that cannot be counted. */
void stage_row_hide_drops(const struct stage_row *row);
void stage_row_hide_overall_drops(const struct stage_row *row);

/* The frame of @origin has come to the pipeline's end, in @row. */
void stage_row_end_overall(const struct stage_row *row, const struct origin *origin, int64_t time);

/* @count frames of the row's stream never will. */
void stage_row_drop_overall(const struct stage_row *row, uint64_t count, enum drop_cause cause,
			    int64_t time);

#endif
