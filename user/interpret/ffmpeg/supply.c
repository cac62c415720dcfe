// SPDX-License-Identifier: MIT
/*
 * Outputs that only pass a picture on all give the same buffer, so nothing tells which one feeds an
 * encoder. It is among those that gave both of two frames, and the least that they skipped is sure.
 */
#include "interpret/ffmpeg/supply.h"

#include "base/util.h"

static const struct supply_giver *supply_find(const struct supply *supply, uint32_t id)
{
	for (size_t i = 0; i < supply->count; i++)
		if (supply->givers[i].id == id)
			return &supply->givers[i];
	return NULL;
}

/* A repeat of an earlier picture takes nothing back, and drops are counted for each stream. */
static struct shortfall giver_advance(struct supply_giver *now, const struct supply_giver *before)
{
	uint64_t skipped;

	now->ordinal = MAX(now->ordinal, before->ordinal);
	skipped = MAX(now->ordinal - before->ordinal, 1) - 1;
	if (now->stream != before->stream)
		return (struct shortfall){ skipped, skipped };
	now->drops = MAX(now->drops, before->drops);
	return (struct shortfall){ skipped, skipped + now->drops - before->drops };
}

struct shortfall supply_take(struct supply *supply, const struct lineage *lineage,
			     const struct ffmpeg_call *call)
{
	struct shortfall least = { UINT64_MAX, UINT64_MAX }, none = { 0 }, own;
	struct supply before = *supply;
	const struct origin *origin;

	supply->count = 0;
	for (size_t back = 0; (origin = lineage_next(lineage, call, &back));) {
		const struct supply_giver *known = supply_find(&before, origin->giver);
		struct supply_giver *giver = &supply->givers[supply->count];

		if (!origin->giver || supply_find(supply, origin->giver))
			continue;
		if (supply->count++ == SUPPLY_MAX_GIVERS) {
			supply->count = 0;
			return none;
		}
		*giver = (struct supply_giver){ origin->giver, origin->stream, origin->ordinal,
						origin->drops };
		if (!known)
			continue;
		own = giver_advance(giver, known);
		least = (struct shortfall){ MIN(least.skipped, own.skipped),
					    MIN(least.total, own.total) };
	}
	return least.skipped == UINT64_MAX ? none : least;
}
