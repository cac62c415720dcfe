/* SPDX-License-Identifier: MIT */
/* Predicts what a change to a stage would gain. See docs/slow-stage.md, and model.h for how. */
#ifndef WHAT_IF_WHAT_IF_H
#define WHAT_IF_WHAT_IF_H

#include "analysis/what_if/prediction.h"
#include "profile/profile.h"

struct what_if_input {
	const struct profile *profile; /* it has taken every event, and has settled */
	const struct what_if_request *request; /* or NULL */
	bool is_partial; /* a filter hides part of the load */
};

/*
 * Tell each bottleneck's finding in @summary what fixing it can gain, and answer the request.
 * Returns 0, -ENOMEM, or with a message -ENOENT for a change to a stage that is not there.
 */
int what_if_answer(const struct what_if_input *input, struct summary *summary, struct error *error);

#endif
