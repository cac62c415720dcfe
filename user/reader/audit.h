/* SPDX-License-Identifier: MIT */
/* Whether a trace is sound and whole, and has data from each source that was asked for. */
#ifndef READER_AUDIT_H
#define READER_AUDIT_H

#include "reader/reader.h"

struct audit_result {
	bool passed;
	char subject[48];
	char text[640]; /* untrusted */
};

struct audit {
	struct audit_result *findings; /* the caller frees them, also after a failure */
	size_t count, capacity;
	bool failed; /* out of memory */
};

/* @audit starts as all zeroes. A failure leaves its message in the trace. */
int audit_run(struct audit *audit, struct stagetrace_trace *trace);

#endif
