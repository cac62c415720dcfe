// SPDX-License-Identifier: MIT
/*
 * Handlers for HailoRT. An asynchronous job is done when its callback comes. A frame that is
 * written to a network's virtual streams is done when it is read back: the device keeps their
 * order, so the Nth read is of the Nth write. Only a network's first input and first output count.
 * They are counted from their making, whether or not anyone records.
 */
#include "base/table.h"
#include "hooks/preload/address_cache.h"
#include "hooks/preload/runtimes/callback.h"
#include "hooks/preload/runtimes/objects.h"
#include "hooks/preload/runtimes/report.h"
#include "hooks/preload/runtimes/vendors.h"
#include "sdk/layout.h"

#if HAS_TRAMPOLINE

/*
 * In words: where an Expected<> has its status, and the size of an InputVStream or OutputVStream.
 */
#define JOB_STATUS 4
#define VECTOR_STATUS 3
#define STREAM_SIZE 3

/* A stream's note is its network. It is this instead for any but the first input and output. */
#define LATER_STREAM UINTPTR_MAX

/* The request of each job, by the address of the state that the job's copies share. */
static struct address_cache jobs = ADDRESS_CACHE(1024, 8);

void hailo_wrap_callback(struct native_call *call)
{
	static uintptr_t started;

	call->report.request = runtime_request_of(fetch_add(&started, 1) + 1);
	if (call->nested || !runtime_reports() ||
	    !callback_wrap((void *)NATIVE_VALUE(call, ARG(2)), call->report.request, sizeof(int)))
		call->report.role = ROLE_SUBMIT;
}

void hailo_note_job(struct native_call *call)
{
	const uintptr_t *result = (const uintptr_t *)NATIVE_VALUE(call, ARG(RESULT));

	if (*(const int *)&result[JOB_STATUS]) {
		call->outcome = OUTCOME_FAILED;
		return;
	}
	address_cache_put(&jobs, result[1], call->report.request);
}

void hailo_find_job(struct native_call *call)
{
	uintptr_t request = address_cache_get(&jobs, NATIVE_VALUE(call, FIELD(0, 1)));

	call->report.request = request ?: call->report.request;
}

static void stream_add(const struct native_call *call, uintptr_t value, bool is_first)
{
	uintptr_t key = native_object(call, value);
	struct runtime_object *stream;

	runtime_object_derive(key, call->report.object);
	stream = runtime_object_find(key);
	if (stream)
		stream->note = is_first ? call->report.object : LATER_STREAM;
}

void hailo_note_handles(struct native_call *call)
{
	const uintptr_t *handles = (const uintptr_t *)NATIVE_VALUE(call, ARG(3));

	for (size_t i = 0; call->outcome == OUTCOME_DONE && i < NATIVE_VALUE(call, ARG(2)); i++)
		stream_add(call, handles[i], !i);
}

void hailo_note_streams(struct native_call *call)
{
	const uintptr_t *const *vector = (const void *)NATIVE_VALUE(call, ARG(RESULT));

	if (*(const int *)&vector[VECTOR_STATUS])
		return;
	for (const uintptr_t *stream = vector[0]; stream < vector[1]; stream += STREAM_SIZE)
		stream_add(call, stream[1], stream == vector[0]);
}

/* A stream whose making was not seen has no network, and its writes are only submissions. */
void hailo_number_frame(struct native_call *call)
{
	struct runtime_object *stream = runtime_object_get(call->report.object);

	if (!stream || stream->note == LATER_STREAM || call->nested) {
		call->report.role = ROLE_NONE;
		return;
	}
	call->own = stream;
	call->report.request = hash_mix(stream->note ?: call->report.object, stream->count);
}

/*
 * A read often starts before its frame has been written, when there is no request to wait for yet.
 * So the request is also completed explicitly when the read returns.
 */
void hailo_count_frame(struct native_call *call)
{
	struct runtime_object *stream = call->own;

	if (!stream || call->outcome != OUTCOME_DONE)
		return;
	stream->count++;
	if (call->entry->role == ROLE_WAIT)
		call->completes = true;
}

#endif
