/* SPDX-License-Identifier: MIT */
/* What a pipeline would give after a change. docs/slow-stage.md defines each figure. */
#ifndef WHAT_IF_PREDICTION_H
#define WHAT_IF_PREDICTION_H

#include "analysis/what_if/request.h"

/* A pipeline's output, counted in the frames of its sources. An unknown figure is NAN. */
struct output_figures {
	double fps;
	double latency; /* ms */
	double dropped_share;
};

struct prediction {
	const struct what_if_request *request; /* or NULL */
	struct output_figures recorded, predicted;
	const char *bottleneck; /* a module's name, or NULL */
	char limit[384]; /* what sets the rate then, in words that follow "the limit is" */
	/* Sentences, which may quote names. With a refusal, nothing is predicted. */
	char refusal[640], remarks[1280];
};

/* Each adds a sentence. A prediction keeps only its first refusal. */
void prediction_refuse(struct prediction *prediction, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void prediction_remark(struct prediction *prediction, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
