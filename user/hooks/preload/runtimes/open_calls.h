/* SPDX-License-Identifier: MIT */
/*
 * The reported calls that this thread is in. A longjmp() or a cancellation may leave one unseen,
 * and every later call would then seem to be inside it. So each has an anchor, a word on its hook's
 * stack: once the stack has been unwound past that, or the word has changed, the call is over.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_OPEN_CALLS_H
#define HOOKS_PRELOAD_RUNTIMES_OPEN_CALLS_H

#include "uapi/runtime_api.h"

#pragma GCC visibility push(hidden)

/* Report the entry of @call. @unwinds says that its hook will hear of an exception. */
void open_call_enter(const uintptr_t *anchor, const struct runtime_call *call, bool unwinds);

void open_call_leave(const uintptr_t *anchor, enum runtime_outcome outcome);

/* An exception or a cancellation is passing the innermost hook that @unwinds. */
void open_call_unwind(enum runtime_outcome outcome);

/*
 * Whether the hook of @anchor runs inside a call that has a role. On the way, it reports the end of
 * any call that turns out to be over.
 */
bool open_calls_enclose(const uintptr_t *anchor);

#pragma GCC visibility pop

#endif
