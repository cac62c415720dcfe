/* SPDX-License-Identifier: MIT */
/*
 * Which pipeline a process's stages are in. Processes that each read a camera of their own are
 * streams of one pipeline. But one that reads another kind of input may be the next step behind
 * them, and two that read the same input would share their rows. While such processes run at the
 * same time, the later ones are in "ffmpeg#2" and so on.
 */
#ifndef INTERPRET_FFMPEG_PIPELINE_H
#define INTERPRET_FFMPEG_PIPELINE_H

#include "base/list.h"
#include "model/names.h"
#include "uapi/ffmpeg_record.h"

#define FFMPEG_MAX_PROCESSES 1024

#define PIPELINE_WRITERS 64

/* All zeroes is an empty one. */
struct pipelines {
	struct list members;
	/* The pipes that were opened for writing last. A short job may end before it is read. */
	struct {
		uint32_t pipe;
		unsigned int number;
	} writers[PIPELINE_WRITERS];
	size_t writer_count;
};

/* A process's place in a pipeline. All zeroes is one that has none yet. */
struct pipeline_member {
	struct list_link link;
	char name[sizeof(NAMES_FFMPEG_PIPELINE "#4294967295")];
	unsigned int number;
	unsigned int inputs; /* that are open */
	/* Hashes of its first input's protocol and URL, or zero. */
	uint64_t protocol, url;
	uint32_t pipe; /* the inode of that input, or zero */
};

/* The process has @input. Only its first counts. */
void pipeline_note_input(struct pipelines *pipelines, struct pipeline_member *member,
			 const struct ffmpeg_name *input);

/* It writes to the pipe with the inode @pipe. */
void pipeline_note_output(struct pipelines *pipelines, struct pipeline_member *member,
			  uint32_t pipe);

/* The name of the pipeline, which stays the same from the first call on. */
const char *pipeline_join(struct pipelines *pipelines, struct pipeline_member *member);

void pipeline_leave(struct pipelines *pipelines, struct pipeline_member *member);

#endif
