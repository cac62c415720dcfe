/* SPDX-License-Identifier: MIT */
/* What was lost for a known cause, in sentences. The text, the page and `top` share them. */
#ifndef FORMATS_REPORT_LOSSES_H
#define FORMATS_REPORT_LOSSES_H

#include "profile/summary.h"

struct losses_visitor {
	/* @sentence may quote names, which are untrusted. */
	void (*visit)(void *context, const char *sentence);
	void *context;
	bool each_stream; /* or else many streams with one cause share a sentence */
};

/*
 * By cause, and then the worst stream first. Unless it is for @each_stream, a cause that a finding
 * gives is left to that. Gives 0 or -ENOMEM.
 */
int losses_walk(const struct summary *summary, const struct losses_visitor *visitor);

#endif
