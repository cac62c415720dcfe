/* SPDX-License-Identifier: MIT */
/*
 * A row of the report is one stream in one stage, such as a camera in "decode". This file creates
 * and names the rows of FFmpeg's objects, and emits their events.
 */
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
	bool has_overall; /* one of its frames has reached the end of the pipeline */
	/* Drops for OVERALL, kept back until @has_overall is set. */
	uint64_t early_drops[CAUSE_COUNT];
	const struct stage_row *overall_writer; /* the muxer's row at which OVERALL ends */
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
	unsigned int number; /* or zero to take the lowest that the stream's other rows lack */
	const char *factory; /* may be empty */
	uint16_t index; /* tells apart the object's streams of unknown origin */
};

/*
 * Find or add @owner's row for the stream of @origin. If @origin is NULL, the row gets a stream of
 * its own, such as "video0". @call gives the media type and the thread. Returns NULL if there is no
 * room, which has then been reported.
 */
struct stage_row *stage_row_get(struct context *context, struct row_owner owner,
				const struct call *call, const struct origin *origin);
void stage_rows_close(struct context *context, const void *owner);

/* The first of the streams @prefix0, @prefix1 and so on for which no row has @job. */
uint32_t stage_rows_spare_stream(struct context *context, const char *prefix, enum job job);

/* Emit @event with the stage of @row, and the stream, key and opening of @frame. */
void stage_row_emit(const struct stage_row *row, struct frame_identity frame, struct event event);

/* Emit a begin, a stop or any other event that has only a time and a thread. */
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

/* @frame is received or sent as RTP. @token has its SSRC and timestamp. */
void stage_row_link_rtp(const struct stage_row *row, struct frame_identity frame, int64_t token,
			const struct call *call);

/* Flag the stage as one that may discard frames which cannot be counted. */
void stage_row_hide_drops(const struct stage_row *row);
void stage_row_hide_overall_drops(const struct stage_row *row);

/* The frame of @origin has come to the pipeline's end, in @row. */
void stage_row_end_overall(const struct stage_row *row, const struct origin *origin, int64_t time);

/* @count frames of the row's stream will never reach the pipeline's end. */
void stage_row_drop_overall(const struct stage_row *row, uint64_t count, enum drop_cause cause,
			    int64_t time);

#endif
