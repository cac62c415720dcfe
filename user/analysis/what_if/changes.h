/* SPDX-License-Identifier: MIT */
/* Makes a request's changes to a model. */
#ifndef WHAT_IF_CHANGES_H
#define WHAT_IF_CHANGES_H

#include "analysis/what_if/model.h"
#include "analysis/what_if/prediction.h"

/* Returns 0 or -ENOMEM. A change that cannot be made leaves a refusal in @prediction. */
int model_apply_changes(struct model *model, const struct what_if_request *request,
			struct prediction *prediction);

#endif
