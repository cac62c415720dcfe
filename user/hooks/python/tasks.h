/* SPDX-License-Identifier: MIT */
/* Whether several tasks may take turns on this thread, so that the thread says nothing of a frame.
 */
#ifndef HOOKS_PYTHON_TASKS_H
#define HOOKS_PYTHON_TASKS_H

#include <stdbool.h>

/* Under asyncio that is while its loop runs here, and under the other schedulers always. */
bool tasks_take_turns(void);

/* Whether even a plain function may be suspended, as under gevent. */
bool tasks_suspend_functions(void);

#endif
