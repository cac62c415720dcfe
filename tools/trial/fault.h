/* SPDX-License-Identifier: MIT */
/* The one fault of a trial, as the programs that act it out are told of it. */
#ifndef TRIAL_FAULT_H
#define TRIAL_FAULT_H

#include <stdbool.h>
#include <stdint.h>

struct fault {
	char kind[16];
	char place[64]; /* a pattern for the names of stages or sources */
	long size; /* microseconds, or for "drop" one frame in so many */
	long onset; /* microseconds from the first frame */
};

extern struct fault fault;

/* From "KIND PLACE SIZE ONSET". Exits if it is not that. */
void fault_parse(const char *text);

/* Microseconds since the first frame, or zero before it. */
int64_t fault_elapsed(void);

/* Whether the fault is of that kind, is at that place, and has set in. */
bool fault_strikes(const char *kind, const char *place);

/*
 * Spends a frame's time in a stage. Unless the fault strikes there, it sleeps for @usual
 * microseconds, or if that is negative, computes for as long.
 */
void fault_work(const char *place, long usual);

/* Takes the first or the second of the locks that "cross" and "gcross" make a deadlock of. */
extern void (*fault_lock)(int which);

/* Waits until a @period after *@due, as a screen does for its next refresh. */
void fault_tick(int64_t *due, long period);

/*
 * Waits for a camera's next frame, which is due a @period after *@due. Like a real sensor, it
 * leaves out the frames that nobody came for.
 */
void fault_expose(const char *place, int64_t *due, long period);

int64_t microseconds(void);

#endif
