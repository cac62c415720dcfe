// SPDX-License-Identifier: MIT
/* Names the stage of each call, and writes the records of uapi/runtime_record.h. */
#include "hooks/preload/runtimes/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <stagetrace.h>

#include "base/table.h"
#include "base/util.h"
#include "hooks/preload/hook.h"
#include "hooks/preload/runtimes/objects.h"
#include "sdk/layout.h"
#include "sdk/producer.h"

#define LOAD_STREAM "models"
#define MAX_REFUSALS 16

static char program_name[REGION_NAME_SIZE];
static bool has_submitted;

static HOOK_TLS struct {
	uintptr_t last_request;
	bool loads;
	bool has_lost;
} thread;

bool runtime_reports(void)
{
	int saved_errno = errno;
	bool reports = preload_reports();

	errno = saved_errno;
	return reports;
}

static void record_send(uint8_t kind, uint8_t detail, uint32_t stage, uint32_t id, uint32_t arg,
			uint64_t key)
{
	uint8_t flags = detail | (thread.has_lost ? RUNTIME_RECORD_AFTER_LOSS : 0);

	thread.has_lost = !producer_emit(kind, flags, stage, id, arg, (int64_t)key);
}

static void runtime_name_program(const char *name)
{
	memcpy(program_name, name, strnlen(name, sizeof(program_name) - 1) + 1);
	program_name[sizeof(program_name) - 1] = '\0';
}

static uint32_t stage_find(const char *pipeline, const char *module, const char *process,
			   uint32_t flags)
{
	/* The region has the names, whether or not anyone records yet. */
	runtime_reports();
	if (!pipeline)
		pipeline = *program_name ? program_name : program_invocation_short_name;
	return stagetrace_stage(pipeline, module, process, flags);
}

uint32_t runtime_stage(const char *pipeline, const char *module, const char *process)
{
	return stage_find(pipeline, module, process, 0);
}

void runtime_announce(void)
{
	if (runtime_reports())
		record_send(RUNTIME_RECORD_RELEASE, 0, 0, 0, 0, 0);
}

void runtime_forget(uintptr_t object)
{
	if (runtime_object_remove(object) && producer_enabled())
		record_send(RUNTIME_RECORD_RELEASE, 0, 0, 0, 0, object);
}

void runtime_describe(uintptr_t object, const char *name)
{
	runtime_object_add(object, name);
	if (runtime_reports())
		record_send(RUNTIME_RECORD_RELEASE, 0, 0, 0, 0, object);
}

/*
 * A model is named after its file, or else its runtime. A URL is never used: its last part may hold
 * a secret, which could not be recognized and hidden once it is cut from the rest.
 */
static const char *model_name(const char *path, const char *runtime)
{
	const char *slash = path ? strrchr(path, '/') : NULL;
	const char *name = slash ? slash + 1 : path;

	return name && *name && !strstr(path, "://") ? name : runtime;
}

static uint32_t object_stage(const struct runtime_call *call, const struct runtime_object *object)
{
	char module[sizeof("infer 4294967295")] = "infer";
	unsigned int number;

	if (call->role <= ROLE_RETRIEVE)
		return runtime_stage(NULL, "capture", call->runtime);
	if (call->role >= ROLE_WRITE)
		return runtime_stage(NULL, "write", call->runtime);
	number = object ? runtime_object_number(object) : 1;
	if (number > 1)
		snprintf(module, sizeof(module), "infer %u", number);
	return runtime_stage(NULL, module, model_name(object ? object->name : NULL, call->runtime));
}

static void name_send(const char *name)
{
	size_t length = strnlen(name, RUNTIME_NAME_SIZE - 1);

	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t part = 0;

		memcpy(&part, name + at, MIN(sizeof(part), length - at));
		record_send(RUNTIME_RECORD_NAME, 0, 0, 0, at / sizeof(part), part);
	}
}

static uint32_t call_stage(const struct runtime_call *call, uint32_t epoch)
{
	struct runtime_object *object;
	uint32_t stage;

	if (call->role >= ROLE_STAGE || call->role == ROLE_WAIT)
		return call->stage;
	object = runtime_object_get(call->object);
	if (!object)
		return object_stage(call, NULL);
	if (call->role <= ROLE_RETRIEVE && load_relaxed(&object->epoch) != epoch) {
		store_relaxed(&object->epoch, epoch);
		name_send(object->name);
	}
	stage = load_relaxed(&object->role) == call->role ? load_relaxed(&object->stage) : 0;
	if (!stage) {
		stage = object_stage(call, object);
		store_relaxed(&object->stage, stage);
		store_relaxed(&object->role, call->role);
	}
	return stage;
}

static uint64_t call_key(const struct runtime_call *call)
{
	bool has_request = call->role == ROLE_SUBMIT || call->role == ROLE_START ||
			   call->role == ROLE_WAIT || call->role == ROLE_RANGE;

	return has_request ? call->request : call->object;
}

static stagetrace_stream_t load_stream(void)
{
	static stagetrace_stream_t stream;

	if (!load_relaxed(&stream))
		store_relaxed(&stream, stagetrace_stream_open(LOAD_STREAM));
	return load_relaxed(&stream);
}

/*
 * A load is sent as an ordinary begin and end of a STAGETRACE_LOAD stage, and not as raw records,
 * because libstagetrace keeps those events for a recorder that attaches later.
 */
static void load_begin(struct runtime_call *call)
{
	static uint32_t loads;

	thread.loads = true;
	call->stage =
		stage_find(NULL, "load", model_name(call->name, call->runtime), STAGETRACE_LOAD);
	call->number = fetch_add(&loads, 1);
	stagetrace_begin(call->stage, load_stream(), call->number);
}

static void load_end(const struct runtime_call *call, enum runtime_outcome outcome)
{
	thread.loads = false;
	if (outcome == OUTCOME_DONE)
		stagetrace_end(call->stage, load_stream(), call->number);
	else
		stagetrace_drop(call->stage, load_stream(), call->number);
}

bool runtime_has_submitted(void)
{
	return load_relaxed(&has_submitted);
}

uintptr_t runtime_last_request(void)
{
	return thread.last_request;
}

/* What a runtime does to load a model, such as a trial run, is part of the load. */
void runtime_enter(struct runtime_call *call)
{
	call->reported = 0;
	if (call->request && (call->role == ROLE_SUBMIT || call->role == ROLE_START)) {
		thread.last_request = call->request;
		store_relaxed(&has_submitted, true);
	}
	if (thread.loads || call->role == ROLE_NONE || call->role >= ROLE_COUNT)
		return;
	if (call->role == ROLE_LOAD) {
		load_begin(call);
		call->reported = 1;
		return;
	}
	call->reported = runtime_reports() ? producer_epoch() : 0;
	if (call->reported)
		record_send(RUNTIME_RECORD_ENTER, call->role, call_stage(call, call->reported), 0,
			    0, call_key(call));
}

void runtime_leave(struct runtime_call *call, enum runtime_outcome outcome)
{
	if (call->reported && call->role == ROLE_LOAD)
		load_end(call, outcome);
	else if (call->reported && call->reported == producer_epoch())
		record_send(RUNTIME_RECORD_LEAVE, call->role, 0, 0, outcome, call_key(call));
	call->reported = 0;
}

void runtime_complete(uintptr_t request, enum runtime_outcome outcome)
{
	if (producer_enabled())
		record_send(RUNTIME_RECORD_COMPLETE, 0, 0, 0, outcome, request);
}

/*
 * Evidence about memory is sent only if the process has a region already, since without a stage it
 * can have no frame. Evidence about queues creates the region, since a frame may come from another
 * process.
 */
void runtime_frame(enum runtime_evidence evidence, uint64_t token)
{
	static uint32_t program;

	if (runtime_evidence_has_stage(evidence) && !load_relaxed(&program))
		store_relaxed(&program,
			      runtime_stage(NULL, RUNTIME_PROGRAM_MODULE, RUNTIME_PROGRAM_PROCESS));
	if (evidence < FRAME_EVIDENCE_COUNT &&
	    (evidence >= FRAME_SENT ? runtime_reports() : producer_enabled()))
		record_send(RUNTIME_RECORD_EVIDENCE, evidence, load_relaxed(&program), 0, 0, token);
}

void runtime_arrival(int64_t time, uint32_t sequence, uint32_t rate)
{
	if (producer_enabled())
		record_send(RUNTIME_RECORD_ARRIVAL, 0, 0, rate, sequence, time);
}

void runtime_refuse(const char *runtime, const char *version)
{
	static uint32_t refused[MAX_REFUSALS];
	uint32_t stage = runtime_reports() ? runtime_stage(NULL, runtime, version) : 0;

	for (size_t i = 0; stage && i < MAX_REFUSALS; i++) {
		uint32_t held = 0;

		if (compare_swap(&refused[i], &held, stage))
			producer_emit(RUNTIME_RECORD_REFUSAL, 0, stage, 0, 0, 0);
		if (!held || held == stage)
			break;
	}
}

__attribute__((visibility("default"))) const struct runtime_api api __asm__(RUNTIME_API_SYMBOL) = {
	.reports = runtime_reports,
	.name_program = runtime_name_program,
	.describe = runtime_describe,
	.derive = runtime_object_derive,
	.forget = runtime_forget,
	.stage = runtime_stage,
	.enter = runtime_enter,
	.leave = runtime_leave,
	.complete = runtime_complete,
	.frame = runtime_frame,
	.refuse = runtime_refuse,
};
