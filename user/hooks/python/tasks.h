/* SPDX-License-Identifier: MIT */
/*
 * Detects schedulers such as asyncio and gevent. Under those, several tasks take turns on one
 * thread, so the thread does not show which frame is being worked on.
 */
#ifndef HOOKS_PYTHON_TASKS_H
#define HOOKS_PYTHON_TASKS_H

#include <stdbool.h>

/* True while asyncio's loop runs on this thread, and always once another scheduler is imported. */
bool tasks_take_turns(void);

/* Whether even a plain function may be suspended, as under gevent. */
bool tasks_suspend_functions(void);

#endif
