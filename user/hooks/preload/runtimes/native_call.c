// SPDX-License-Identifier: MIT
/* Reports the call of an entry point, as its row says. */
#include <errno.h>

#include "base/util.h"
#include "hooks/preload/hook.h"
#include "hooks/preload/imports.h"
#include "hooks/preload/address_cache.h"
#include "hooks/preload/runtimes/definitions.h"
#include "hooks/preload/runtimes/objects.h"
#include "hooks/preload/runtimes/open_calls.h"
#include "hooks/preload/runtimes/report.h"
#include "sdk/layout.h"

#if HAS_TRAMPOLINE

/* Of the unwinder's interface. */
#define UNWIND_CLEANUP_PHASE 2
#define UNWIND_FORCED 8
#define UNWIND_CONTINUE 8

_Static_assert(sizeof(struct native_call) <= TRAMPOLINE_ROOM * sizeof(uintptr_t), "it fits");

/* The memory that has held a frame. What a program does to other pictures is not reported. */
static struct address_cache pictures = ADDRESS_CACHE(1024, 8);

static void call_read_picture(struct native_call *call)
{
	uintptr_t memory = native_value(call, call->entry->reads);

	call->has_frame = memory && !call->nested && address_cache_get(&pictures, memory);
	if (call->has_frame)
		runtime_frame(FRAME_READ_FROM, memory);
}

static void call_fill_picture(const struct native_call *call)
{
	uintptr_t memory = native_value(call, call->entry->fills);
	bool has_frame = call->has_frame || call->report.role != ROLE_NONE;

	if (!memory || call->nested)
		return;
	address_cache_put(&pictures, memory, has_frame);
	if (has_frame)
		runtime_frame(FRAME_IS_IN, memory);
}

static void call_prepare(struct native_call *call)
{
	const struct entry_point *entry = call->entry;
	struct runtime_call *report = &call->report;
	const struct runtime_object *model;

	*report = (struct runtime_call){ .role = entry->role,
					 .runtime = runtimes[entry->runtime].name,
					 .name = (const char *)native_value(call, entry->name) };
	if (entry->object.kind)
		report->object = native_object(call, native_value(call, entry->object));
	if (entry->request.kind == OPERAND_LAST_REQUEST)
		report->request = runtime_last_request();
	else if (entry->request.kind)
		report->request = runtime_request_of(native_value(call, entry->request));
	if (entry->role == ROLE_LOAD && (model = runtime_object_find(report->object)))
		report->name = model->name;
	if (entry->before)
		entry->before(call);
	/* Until a model has been submitted, calls such as cudaStreamSynchronize() are left out. */
	if (report->role == ROLE_WAIT && !runtime_has_submitted())
		report->role = ROLE_NONE;
	if (entry->released.kind)
		runtime_forget(native_object(call, native_value(call, entry->released)));
	if (entry->reads.kind)
		call_read_picture(call);
}

/* Only a weak reference finds a stub whose function the process does not have. */
static intptr_t fail_with_code(void)
{
	errno = ENOSYS;
	return -1;
}

static intptr_t fail_with_null(void)
{
	errno = ENOSYS;
	return 0;
}

/* A hook that is written in C reports its call itself, so its row only passes the arguments on. */
static struct definition definition_of_call(size_t number, const void **caller)
{
	static const struct entry_point hook_in_c = { .words = 10 };
	const struct import *import;

	if (number < FIRST_IMPORT_STUB)
		return definition_of_stub(number, *caller);
	import = import_of_stub(number);
	*caller = import->slot;
	if (import->symbol < SYMBOL_COUNT)
		return definition_of_stub(SPARE_STUBS + import->symbol, *caller);
	return (struct definition){ &hook_in_c, import_enter(import) };
}

void *trampoline_enter(struct trampoline_frame *frame, const uintptr_t *return_address)
{
	int saved_errno = errno;
	const void *caller = (const void *)*return_address;
	struct definition definition = definition_of_call(frame->number, &caller);
	struct native_call *call = (struct native_call *)frame->room;
	const struct entry_point *entry = definition.entry;

	/* As words, since a sanitizer's memcpy() would object to the caller's padding. */
	for (int i = 0; i < entry->words - ARGUMENT_REGISTERS && i < STACK_ARGUMENTS; i++)
		frame->stack[i] = ((const volatile uintptr_t *)return_address)[1 + i];
	*call = (struct native_call){ .entry = entry,
				      .frame = frame,
				      .caller = caller,
				      .version = definition.version,
				      .nested = open_calls_enclose(return_address) };
	if (entry->symbol && definition_is_known(&definition)) {
		call->function = definition.function;
		call_prepare(call);
	}
	open_call_enter(return_address, &call->report, true);
	errno = saved_errno;
	return definition.function ?:
		       (void *)(entry->success == IF_ZERO ? fail_with_code : fail_with_null);
}

static bool call_has_succeeded(const struct native_call *call)
{
	uintptr_t result = call->frame->results[0];

	switch (call->entry->success) {
	case IF_ZERO:
		return !(uint32_t)result;
	case IF_TRUE:
		return (uint8_t)result;
	case IF_NULL:
		return !result;
	case IF_NOT_NULL:
		return result;
	case IF_FILLED:
		return native_value(call, call->entry->fills);
	default:
		return call->entry->success == ALWAYS;
	}
}

/* A wait that fails may only have run out of time. */
static enum runtime_outcome call_outcome(const struct native_call *call)
{
	if (call_has_succeeded(call))
		return OUTCOME_DONE;
	return call->entry->role == ROLE_CAPTURE ? OUTCOME_ENDED :
	       call->entry->role == ROLE_WAIT	 ? OUTCOME_NOT_YET :
						   OUTCOME_FAILED;
}

static void call_note_results(const struct native_call *call)
{
	const struct entry_point *entry = call->entry;
	uintptr_t made = native_value(call, entry->made);
	void **table = (void **)call->frame->results[0];

	if (made || entry->made.kind == OPERAND_INT_AT) {
		if (call->report.object)
			runtime_object_derive(native_object(call, made), call->report.object);
		else
			runtime_describe(native_object(call, made), call->report.name);
	}
	if (entry->leads_to >= SLOTS_TENSORRT_RUNTIME)
		table = *(void ***)table[1];
	if (entry->leads_to)
		definitions_replace(entry->leads_to, table, call->version);
}

void trampoline_leave(struct trampoline_frame *frame, const uintptr_t *return_address)
{
	struct native_call *call = (struct native_call *)frame->room;
	int saved_errno = errno;

	if (call->function) {
		call->outcome = call_outcome(call);
		if (call->outcome == OUTCOME_DONE)
			call_note_results(call);
		if (call->entry->after)
			call->entry->after(call);
	}
	open_call_leave(return_address, call->outcome);
	if (call->completes)
		runtime_complete(call->report.request, call->outcome);
	if (call->function && call->outcome == OUTCOME_DONE && call->entry->fills.kind)
		call_fill_picture(call);
	errno = saved_errno;
}

/*
 * Notes that an exception or a cancellation is passing, and lets it go on. A cleanup attribute in C
 * could do the same, but would make every traced program load libgcc's unwinder.
 */
int trampoline_personality(int version, int actions)
{
	if (actions & UNWIND_CLEANUP_PHASE)
		open_call_unwind(actions & UNWIND_FORCED ? OUTCOME_LEFT : OUTCOME_FAILED);
	return UNWIND_CONTINUE;
}

#endif
