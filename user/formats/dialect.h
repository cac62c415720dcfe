/* SPDX-License-Identifier: MIT */
/*
 * The categories, process ids and thread ids in the Chrome traces that we export. The importer uses
 * the same ones to read such a trace back.
 */
#ifndef FORMATS_DIALECT_H
#define FORMATS_DIALECT_H

/* Every category begins with this. */
#define CHROME_OWN_CATEGORY "stg."

#define TRACER_PID 1
#define FIRST_PID (TRACER_PID + 1)
/* Thread ids start above every pid, since a viewer treats tid == pid as a process's main thread. */
#define TRACER_TID 20000

/*
 * Each stage has TRACK_IDS consecutive thread ids. The first are its lanes, which are the rows that
 * its overlapping frames are spread over. The last two hold its instant events: one for drops, and
 * one for the rest.
 */
enum {
	TRACK_MAX_LANES = 998,
	TRACK_DROPS = TRACK_MAX_LANES,
	TRACK_NOTES,
	TRACK_IDS,
};

#endif
