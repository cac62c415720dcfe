/* SPDX-License-Identifier: MIT */
/*
 * Sentences that say which frames and packets were lost, and why. The text report, the HTML page
 * and `top` share them.
 */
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
 * Visit the sentences by cause, and within a cause the worst stream first. Without @each_stream, a
 * cause that a finding already reports is skipped. Returns 0 or -ENOMEM.
 */
int losses_walk(const struct summary *summary, const struct losses_visitor *visitor);

#endif
