/* SPDX-License-Identifier: MIT */
/*
 * How a hook reports a call of a camera, a model or a writer. The preloaded library has the only
 * copy, as RUNTIME_API_SYMBOL, and hooks for other languages find it with dlsym(RTLD_DEFAULT).
 *
 * A hook only says what is called. interpret/runtime turns the calls into stages, and knows which
 * frame each thread is on. Of nested calls for the same stage only the outermost counts, so a
 * binding and the library under it may both be hooked. No function here waits or changes errno.
 */
#ifndef UAPI_RUNTIME_API_H
#define UAPI_RUNTIME_API_H

#include <stdbool.h>
#include <stdint.h>

#define RUNTIME_API_SYMBOL "stagetrace_runtime_api_1"

/* For calls that belong to no camera's frame. */
#define RUNTIME_LOOSE_STREAM "calls"

enum runtime_role {
	ROLE_NONE,
	ROLE_CAPTURE, /* asks @object for its next frame */
	ROLE_RETRIEVE, /* does more for the frame that @object gave last, as after a grab */
	ROLE_LOAD, /* reads or compiles a model; @name is its file, if it has one */
	ROLE_INFER, /* runs the model @object, and returns when that is done */
	ROLE_SUBMIT, /* starts it as @request. Unless its end is seen, it shows as a submission. */
	ROLE_START, /* the same, where complete() is sure to follow */
	ROLE_WAIT, /* returns when all that was submitted as @request is done */
	ROLE_WRITE, /* gives a frame to the writer @object */
	ROLE_FLUSH, /* does more for the writer @object, with no new frame */
	ROLE_STAGE, /* is @stage, for the frame that the thread is on */
	ROLE_RANGE, /* the same, from its entry until complete() of @request on any thread */
	ROLE_ENQUEUE, /* waits for room in a queue, which is no work of `program` */
	ROLE_COUNT,
};

enum runtime_outcome {
	OUTCOME_DONE,
	OUTCOME_NOT_YET, /* it gave no frame, or its time limit ended it */
	OUTCOME_ENDED, /* the source has no more frames */
	OUTCOME_FAILED, /* by its result or by an exception */
	OUTCOME_LEFT, /* its end was not seen, as after a longjmp() or a cancellation */
	OUTCOME_COUNT,
};

/*
 * What a hook can report to show which frame a thread is on, that is, working on. A token names a
 * place that holds a frame. It is either an address, which may be reused without notice, or an odd
 * number, which is never reused.
 */
enum runtime_evidence {
	/* The memory @token holds the frame that the thread is on, or has just captured. */
	FRAME_IS_IN,
	/* The thread reads the memory @token. If that holds a frame, the thread is on it. */
	FRAME_READ_FROM,
	/*
	 * It hands its frame on as @token, as into a pipe whose reader may not be traced. Such
	 * tokens hold across processes.
	 */
	FRAME_SENT,
	/* It asks a queue for its next frame, which ends its time in `program`. No token. */
	FRAME_ASKED,
	/*
	 * It got @token from a queue, and its time in `program` begins. If nobody sent that token,
	 * the thread is now on no frame.
	 */
	FRAME_RECEIVED,
	/* It goes on with the frame that was sent as @token, as a task does when it is resumed. */
	FRAME_RESUMED,
	/* The frame that was sent as @token found its queue full, or was taken out to make room. */
	FRAME_DISCARDED,
	/*
	 * Like FRAME_SENT, for a queue whose readers are traced. So the frame is known to wait
	 * there, until @token is received, discarded or sent anew.
	 */
	FRAME_QUEUED,
	/* The queue of @token has been freed with the frame inside. */
	FRAME_STRANDED,
	FRAME_EVIDENCE_COUNT,
};

/*
 * The request that stands for a runtime's own @handle, such as a CUDA stream. A binding and a
 * native wait must agree on it. It is not zero even for the default stream.
 */
static inline uintptr_t runtime_request_of(uintptr_t handle)
{
	return (uintptr_t)((handle + 1ULL) * 0x9e3779b97f4a7c15ULL) ?: 1;
}

/* On the caller's stack, or anywhere else until leave(). Members that do not apply are zero. */
struct runtime_call {
	uint32_t role;
	uint32_t stage; /* from stage() */
	const char *runtime; /* its name in uapi/runtime_table.h */
	const char *name;
	uintptr_t object;
	uintptr_t request;
	int64_t number; /* this and @reported are private to enter() and leave() */
	uint32_t reported;
};

struct runtime_api {
	/* Whether anyone records. The rest may be called regardless, and names are kept. */
	bool (*reports)(void);
	/* Before the first call: the pipeline's name, in place of the executable's. */
	void (*name_program)(const char *name);
	/* @object is the model in the file @name, or reads or writes the file or URL @name. */
	void (*describe)(uintptr_t object, const char *name);
	/* @object is the same model as @parent, as a session's request is. */
	void (*derive)(uintptr_t object, uintptr_t parent);
	/* @object is released, and its address may be used again. */
	void (*forget)(uintptr_t object);
	/* A NULL @pipeline is the program's. The handle lasts, also in the child of a fork. */
	uint32_t (*stage)(const char *pipeline, const char *module, const char *process);
	/* Both on one thread, and properly nested there. */
	void (*enter)(struct runtime_call *call);
	void (*leave)(struct runtime_call *call, enum runtime_outcome outcome);
	/*
	 * The oldest unfinished submission of @request is done just now. The calling thread is then
	 * on that submission's frame, as a completion callback needs.
	 */
	void (*complete)(uintptr_t request, enum runtime_outcome outcome);
	void (*frame)(enum runtime_evidence evidence, uint64_t token);
	/* Have the recorder say, once, that this @version of @runtime is unknown and not traced. */
	void (*refuse)(const char *runtime, const char *version);
};

#endif
