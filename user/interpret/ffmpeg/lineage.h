/* SPDX-License-Identifier: MIT */
/*
 * Where packets and frames came from. One stage hands its buffer to the next by reference, so the
 * address of the data tells which stream, and which frame of it, the next stage was given.
 */
#ifndef INTERPRET_FFMPEG_LINEAGE_H
#define INTERPRET_FFMPEG_LINEAGE_H

#include "model/outlet.h"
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
	/* If a graph gave it out: which output, from 1, and which of that one's pictures it is. */
	uint32_t giver;
	uint64_t ordinal;
	uint64_t drops; /* so far, in all the stages that it has passed */
	bool nameless; /* from a decoder that still waits to learn its stream; all else is void */
};

/* What the interpreters of all processes share. */
struct ffmpeg_shared {
	struct outlet *outlet;
	unsigned int unnamed[FFMPEG_AUDIO + 1]; /* streams of unknown origin so far */
	unsigned int mixes; /* streams made of several so far */
	uint16_t processes;
};

/* What a decoder, an encoder or an output of a filter graph does for one stream. */
struct station {
	struct station *next;
	const void *owner;
	const char *job;
	bool unnamed; /* the stream's origin is not known */
	unsigned int number; /* among those that do this job for this stream, from 1 */
	uint32_t stage, stream;
	uint64_t drops;
};

/* One process's. */
struct lineage {
	struct ffmpeg_shared *shared;
	uint16_t opening; /* keeps apart the frames of processes that read the same input */
	int64_t spare_key; /* for a frame that has none */
	struct station *stations;
	uint32_t givers;
	bool reads; /* it has been seen to read a packet */
	size_t count;
	struct {
		uint64_t data;
		int64_t time, best_effort;
		struct origin origin;
	} recent[LINEAGE_LENGTH];
};

/* Remember what @call gave out. */
void lineage_add(struct lineage *lineage, const struct ffmpeg_call *call, struct origin origin);

/* The origin of what @call was given, or NULL. */
const struct origin *lineage_find(const struct lineage *lineage, const struct ffmpeg_call *call);

/* The same, one by one, since graphs pass a buffer on as it is. *@back starts at zero. */
const struct origin *lineage_next(const struct lineage *lineage, const struct ffmpeg_call *call,
				  size_t *back);

/* @owner's for the stream of @origin, or for one of its own if that is NULL. NULL without memory.
 */
struct station *station_get(struct lineage *lineage, const void *owner, const char *job,
			    uint8_t media, const struct origin *origin);
void stations_close(struct lineage *lineage, const void *owner);

/* @count frames that it never began. */
void station_drop(struct station *station, struct lineage *lineage, uint64_t count,
		  const struct ffmpeg_call *call);

/* @event needs no stage, stream or opening. */
void station_emit(const struct station *station, const struct lineage *lineage, struct event event);

#endif
