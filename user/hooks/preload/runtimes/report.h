/* SPDX-License-Identifier: MIT */
/* The functions of uapi/runtime_api.h, as this library's own hooks call them. */
#ifndef HOOKS_PRELOAD_RUNTIMES_REPORT_H
#define HOOKS_PRELOAD_RUNTIMES_REPORT_H

#include "uapi/runtime_api.h"

#pragma GCC visibility push(hidden)

bool runtime_reports(void);
void runtime_describe(uintptr_t object, const char *name);
void runtime_forget(uintptr_t object);
uint32_t runtime_stage(const char *pipeline, const char *module, const char *process);
void runtime_enter(struct runtime_call *call);
void runtime_leave(struct runtime_call *call, enum runtime_outcome outcome);
void runtime_complete(uintptr_t request, enum runtime_outcome outcome);
void runtime_frame(enum runtime_evidence evidence, uint64_t token);
void runtime_refuse(const char *runtime, const char *version);

/* Have the recorder follow the stages that the program marks, for a call inside one of them. */
void runtime_announce(void);

/* Within a capture: see RUNTIME_RECORD_ARRIVAL. */
void runtime_arrival(int64_t time, uint32_t sequence, uint32_t rate);

/* Whether the process has submitted a request, in any language, and this thread's latest. */
bool runtime_has_submitted(void);
uintptr_t runtime_last_request(void);

#pragma GCC visibility pop

#endif
