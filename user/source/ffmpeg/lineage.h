/* SPDX-License-Identifier: MIT */
/*
 * Where packets and frames came from. One stage hands its buffer to the next by reference, so the
 * address of the data tells which stream, and which frame of it, the next stage was given.
 */
#ifndef SOURCE_FFMPEG_LINEAGE_H
#define SOURCE_FFMPEG_LINEAGE_H

#include "source/outlet.h"
#include "uapi/ffmpeg_probes.h"

#define LINEAGE_LENGTH 1024

#define FFMPEG_NO_PTS INT64_MIN
#define FFMPEG_AGAIN (-11)
#define FFMPEG_END_OF_FILE (-0x20464f45)
#define FFMPEG_VIDEO 0
#define FFMPEG_AUDIO 1

struct origin {
	uint32_t stream;
	uint32_t stage; /* the one that it left last, or OUTLET_NO_STAGE */
	int64_t key;
	int64_t since; /* when it entered the decoder, or zero */
	bool nameless; /* from a decoder that still waits to learn its stream; all else is void */
};

/* What the interpreters of all processes share. */
struct ffmpeg_shared {
	struct outlet *outlet;
	unsigned int unnamed[FFMPEG_AUDIO + 1]; /* streams of unknown origin so far */
	uint16_t processes;
};

/* A decoder, an encoder or an output of a filter graph. */
struct station {
	struct station *next;
	const char *job; /* NULL until it has a stage */
	unsigned int number; /* among those that do this job for this stream, from 1 */
	uint32_t stage, stream;
};

/* One process's. */
struct lineage {
	struct ffmpeg_shared *shared;
	uint16_t opening; /* keeps apart the frames of processes that read the same input */
	int64_t spare_key; /* for a frame that has none */
	struct station *stations;
	bool reads; /* it has been seen to read a packet */
	size_t count;
	struct {
		uint64_t data;
		int64_t time;
		struct origin origin;
	} recent[LINEAGE_LENGTH];
};

/* Remember what @call gave out. */
void lineage_add(struct lineage *lineage, const struct ffmpeg_call *call, struct origin origin);

/* The origin of what @call was given, or NULL. */
const struct origin *lineage_find(const struct lineage *lineage, const struct ffmpeg_call *call);

/* Give it its stage, and the stream of @origin, or a new one if that is NULL. */
void station_open(struct station *station, struct lineage *lineage, const char *job, uint8_t media,
		  const struct origin *origin);
void station_close(struct station *station, struct lineage *lineage);

/* @event needs no stage, stream or opening. */
void station_emit(const struct station *station, const struct lineage *lineage, struct event event);

#endif
