/* SPDX-License-Identifier: MIT */
/* The causes of drops and packet losses, in the words that users see. */
#ifndef MODEL_CAUSE_H
#define MODEL_CAUSE_H

#include "model/event.h"

struct cause_words {
	const char *name; /* in JSON, CSV and the metrics */
	const char *fate; /* follows "12 packets were" or "1 frame was" */
};

/* By enum drop_cause. */
extern const struct cause_words cause_words[CAUSE_COUNT];

#endif
