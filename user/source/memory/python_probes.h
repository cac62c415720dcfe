/* SPDX-License-Identifier: MIT */
/*
 * The recorder's side of uapi/python_probe.h: asking for probes, and reading whether each could be
 * installed.
 */
#ifndef SOURCE_MEMORY_PYTHON_PROBES_H
#define SOURCE_MEMORY_PYTHON_PROBES_H

#include "interpret/probe/spec.h"
#include "sdk/layout.h"
#include "source/source.h"

/* Zeroed until a program has reported on a probe. */
struct python_probes {
	struct python_probe {
		unsigned int state; /* one more than its place in PYTHON_PROBE_STATES */
		char reason[REGION_NAME_SIZE];
	} probes[PROBE_MAX_SPECS];
};

/* Put the Python probes of @list into the environment that a command will inherit. */
int python_probes_export(const struct probe_list *list, struct error *error);

/* Look at the stages of @region after the first *@seen, which it brings up to date. */
void python_probes_read(struct python_probes *probes, const struct region *region, uint32_t *seen);

/* Give @note a line for each probe that no process has installed. */
void python_probes_report_missing(const struct python_probes *probes, const struct probe_list *list,
				  note_handler *note);

#endif
