/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_FAULTY_H
#define ST_FAULTY_H

/* faulty.c lists the names of the faults. */
int faulty_add(const char *fault);
void faulty_remove(void);
/* Returns when a slow drain has just begun. */
int faulty_await_drain(void);
/* Fails unless each bad description is refused. */
int faulty_try_descriptions(void);

#endif
