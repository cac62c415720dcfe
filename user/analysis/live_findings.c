// SPDX-License-Identifier: MIT
#include "analysis/live_findings.h"

#include <stdio.h>
#include <string.h>

#include "analysis/analysis.h"
#include "profile/state.h"

/* Longer than the usual time between two scrapes, so that each fault is seen by one. */
#define CURRENT_TIME (30 * NS_PER_S)

bool finding_is_current(const struct finding *finding, const struct profile *profile)
{
	return (!finding->from && !finding->to) ||
	       time_shift(finding->to, CURRENT_TIME) >= profile->lineage.last_time;
}

static bool are_equal(const char *a, const char *b)
{
	return !strcmp(a ?: "", b ?: "");
}

/*
 * Two findings, such as two stalls, may have the same labels, but a metric has only one series for
 * each set of labels.
 */
static bool is_listed(const struct current_findings *current, const struct finding *finding)
{
	for (const struct current_finding *each = current->list;
	     each < current->list + current->count; each++)
		if (each->kind == finding->kind && are_equal(each->cause, finding->cause) &&
		    are_equal(each->pipeline, finding->place.pipeline) &&
		    are_equal(each->module, finding->place.module) &&
		    are_equal(each->stream, finding->stream))
			return true;
	return false;
}

int current_findings_update(struct current_findings *current, const struct profile *profile)
{
	struct summary summary;
	int err = analysis_summarize(profile, &summary);

	if (err)
		return err;
	current->count = 0;
	for (size_t i = 0; i < summary.finding_count && current->count < CURRENT_MAX; i++) {
		const struct finding *finding = &summary.findings[i];
		struct current_finding *copy = &current->list[current->count];

		if (!finding_is_current(finding, profile) || is_listed(current, finding))
			continue;
		*copy = (struct current_finding){ .kind = finding->kind,
						  .cause = finding->cause,
						  .pipeline = finding->place.pipeline,
						  .module = finding->place.module };
		snprintf(copy->stream, sizeof(copy->stream), "%s", finding->stream ?: "");
		current->count++;
	}
	summary_release(&summary);
	return 0;
}
