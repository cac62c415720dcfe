/* SPDX-License-Identifier: MIT */
/*
 * The raw events by which the calls of uapi/runtime_api.h reach their interpreter. The recorder
 * turns a stage's handle into its id, and puts a number for the process in the upper half of @arg.
 */
#ifndef UAPI_RUNTIME_RECORD_H
#define UAPI_RUNTIME_RECORD_H

#include "uapi/runtime_api.h"

enum runtime_record_kind {
	/* @flags has the role, and @key is the request if the role has one, or else the object. */
	RUNTIME_RECORD_ENTER = 232,
	/* @flags has the role, @key is as at the entry, and @arg is the outcome. */
	RUNTIME_RECORD_LEAVE,
	/* @key is the request, and @arg the outcome. */
	RUNTIME_RECORD_COMPLETE,
	/* @flags has the evidence, and @key is its token. */
	RUNTIME_RECORD_EVIDENCE,
	/*
	 * In a capture: the camera made its frame number @arg at the time @key, which is zero if
	 * that is not known. @stream is the rate that it declares, in frames for each 1,000 s.
	 */
	RUNTIME_RECORD_ARRIVAL,
	/* Ahead of a capture's entry: @key is part number @arg of its source's name. */
	RUNTIME_RECORD_NAME,
	/*
	 * The source @key is closed. With a @key of zero, it only says that calls are to be
	 * expected.
	 */
	RUNTIME_RECORD_RELEASE,
	/* For the recorder itself: the stage's module is a runtime, and its process the version. */
	RUNTIME_RECORD_REFUSAL,
	/* From the recorder itself: the process is gone. */
	RUNTIME_RECORD_EXIT,
};

/* In @flags: an earlier record of this thread was lost. */
#define RUNTIME_RECORD_AFTER_LOSS 0x80

#define RUNTIME_NAME_SIZE 512

#define RUNTIME_PROGRAM_MODULE "program"
#define RUNTIME_PROGRAM_PROCESS "PROCESS"
#define RUNTIME_WORKER_PROCESS "WORKER"

static inline bool runtime_record_is(uint8_t kind)
{
	return kind >= RUNTIME_RECORD_ENTER && kind <= RUNTIME_RECORD_EXIT;
}

/* Whether the record of this @evidence has the stage `program`, beside which the queue is listed.
 */
static inline bool runtime_evidence_has_stage(uint8_t evidence)
{
	return evidence == FRAME_QUEUED || evidence == FRAME_RECEIVED ||
	       evidence == FRAME_DISCARDED;
}

/* Whether a record of this @kind and these @flags carries a stage. */
static inline bool runtime_record_has_stage(uint8_t kind, uint8_t flags)
{
	flags &= ~RUNTIME_RECORD_AFTER_LOSS;
	return (kind == RUNTIME_RECORD_ENTER && flags != ROLE_WAIT && flags != ROLE_ENQUEUE) ||
	       (kind == RUNTIME_RECORD_EVIDENCE && runtime_evidence_has_stage(flags));
}

#endif
