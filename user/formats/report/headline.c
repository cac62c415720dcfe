// SPDX-License-Identifier: MIT
#include "formats/report/headline.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

/* If a fault lasts for less than this share of the report's time, its headline says when. */
#define WHOLE_SHARE 0.8

static bool has_several_pipelines(const struct summary *summary)
{
	size_t count = 0;

	for (size_t i = 0; i < summary->pipeline_count && count < 2; i++)
		count += summary->pipelines[i].module_count || summary->pipelines[i].overall;
	return count > 1;
}

static size_t count_similar(const struct summary *summary, size_t index)
{
	size_t count = 0;

	for (size_t i = index + 1; i < summary->finding_count; i++)
		count += summary->findings[i].like == index;
	return count;
}

/* A healthy finding's module is merely the busiest one, so the headline does not name it. */
struct headline headline_of(const struct summary *summary, size_t index, bool with_similar)
{
	const struct finding *finding = &summary->findings[index];
	const char *module = finding->kind == FINDING_HEALTHY ? NULL : finding->place.module;
	const char *pipeline = has_several_pipelines(summary) ? finding->place.pipeline : NULL;
	size_t similar = with_similar ? count_similar(summary, index) : 0;
	struct headline headline;
	char *end = stpcpy(headline.text, finding_kind_name(finding->kind));

	headline.text[0] = (char)toupper(headline.text[0]);
	if (module || pipeline)
		end += sprintf(end, ": %s", module ?: pipeline);
	if (module && pipeline)
		end += sprintf(end, " of %s", pipeline);
	if (finding->cause && strcmp(finding->cause, "unknown") != 0)
		end += sprintf(end, " (%.32s)", finding->cause);
	if (finding->stream && (!module || strcmp(finding->stream, module) != 0))
		end += sprintf(end, ", stream %s",
			       *finding->stream ? finding->stream : "(unnamed)");
	if (similar)
		sprintf(end, ", and %zu more like it", similar);
	return headline;
}

bool finding_is_transient(const struct report *report, const struct finding *finding)
{
	struct window when = report_finding_window(report, finding);

	return finding_is_fault(finding) && when.to > when.from &&
	       (double)(when.to - when.from) < WHOLE_SHARE * (double)report->duration;
}

struct headline headline_with_times(const struct report *report, size_t index, bool with_similar)
{
	const struct finding *finding = &report->summary->findings[index];
	struct window when = report_finding_window(report, finding);
	struct headline headline = headline_of(report->summary, index, with_similar);
	size_t used = strlen(headline.text);

	if (finding_is_transient(report, finding))
		snprintf(headline.text + used, sizeof(headline.text) - used, ", from %s to %s",
			 when.from ? units_time((double)when.from).text : "the start",
			 units_time((double)when.to).text);
	return headline;
}

struct headline headline_of_outlier(const struct outlier *outlier)
{
	struct headline headline;

	snprintf(headline.text, sizeof(headline.text), "%s at %s: %s",
		 *outlier->stream ? outlier->stream : "(unnamed)", outlier->module,
		 outlier->reason);
	return headline;
}
