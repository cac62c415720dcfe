// SPDX-License-Identifier: MIT
#include "analysis/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/util.h"

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
		[FINDING_STALL] = "stall",     [FINDING_BOTTLENECK] = "bottleneck",
		[FINDING_WASTE] = "waste",     [FINDING_DROPS] = "drops",
		[FINDING_LATENCY] = "latency", [FINDING_STREAM] = "stream",
		[FINDING_PACED] = "paced",     [FINDING_HEALTHY] = "healthy",
		[FINDING_UNKNOWN] = "unknown",
	};

	return names[kind];
}

struct finding_place finding_place(const struct names *names, uint32_t stage)
{
	if (stage == FINDING_NO_STAGE)
		return (struct finding_place){ .stage = stage };
	return (struct finding_place){ stage, names->stages[stage].pipeline,
				       names->stages[stage].module };
}

struct finding *finding_add(struct summary *summary, enum finding_kind kind, const char *cause,
			    const struct names *names, uint32_t stage)
{
	struct finding *finding;

	if (array_reserve(summary->findings, summary->finding_capacity, summary->finding_count + 1))
		return NULL;
	finding = &summary->findings[summary->finding_count++];
	*finding = (struct finding){ .kind = kind,
				     .cause = cause,
				     .place = finding_place(names, stage),
				     .like = summary->finding_count - 1 };
	return finding;
}

/* A finding without times is taken to hold throughout. */
struct window finding_window(const struct finding *finding, int64_t start, struct window covered)
{
	int64_t from = time_shift(finding->from, -start), to = time_shift(finding->to, -start);

	if (!finding->from && !finding->to)
		return covered;
	from = MIN(MAX(from, covered.from), covered.to);
	return (struct window){ from, MIN(MAX(to, from), covered.to) };
}

void finding_chain(struct finding *finding, const struct names *names, uint32_t stage)
{
	struct finding_place place = finding_place(names, stage);
	const struct finding_place *last = finding->chain + finding->chain_length;

	/* The chain names modules, and a module may have several stages. */
	if (!place.module || (finding->chain_length && !strcmp(last[-1].module, place.module) &&
			      !strcmp(last[-1].pipeline, place.pipeline)))
		return;
	finding->chain_length -= finding->chain_length == FINDING_MAX_CHAIN;
	finding->chain[finding->chain_length++] = place;
}

void finding_say(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_append_list(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_append_list(finding->advice, sizeof(finding->advice), format, arguments);
	va_end(arguments);
}
