// SPDX-License-Identifier: MIT
#include "formats/report/fold_row.h"

#include <math.h>

#include "formats/report/figure.h"
#include "model/names.h"

static double *real_at(struct figures *figures, const struct figure *figure)
{
	return (double *)((char *)figures + figure->offset);
}

void fold_row_add_similar(struct process_summary *row, const struct process_summary *similar)
{
	struct figures one = figures_shown(&row->figures), other = figures_shown(&similar->figures);
	double timed = (double)(row->figures.timed + similar->figures.timed);
	double total = fmax(row->figures.latency, 0) * (double)row->figures.timed +
		       fmax(similar->figures.latency, 0) * (double)similar->figures.timed;
	bool has_mean = (!row->figures.timed || !isnan(row->figures.latency)) &&
			(!similar->figures.timed || !isnan(similar->figures.latency));

	for_each_figure(figure) {
		bool less_is_worse = FIGURE_IS(figure, fps) || FIGURE_IS(figure, capacity_fps);

		if (figure->unit == FIGURE_COUNT)
			*(uint64_t *)((char *)&row->figures + figure->offset) +=
				figure_count(figure, &other);
		else
			*real_at(&row->figures, figure) = (less_is_worse ? fmin : fmax)(
				*real_at(&one, figure), *real_at(&other, figure));
	}
	row->figures.latency = has_mean && timed ? total / timed : NAN;
	row->figures.hides_drops |= other.hides_drops;
	row->flags |= similar->flags;
	row->stream_count = 0;
}

struct bin_counts {
	size_t used, exits;
	uint64_t dropped, ongoing, unknown, repeated;
	uint64_t completed, unmatched, late; /* at the exits */
	double fps;
};

/* The stages of a bin, added up. */
struct bin {
	bool feeds_outside; /* some stage feeds one outside it */
	size_t used, entries;
	bool forks;
	const struct process_summary *last_used;
	uint32_t flags;
	double latency;
	/* Of the stages that handle frames, and of those that handle pieces. */
	struct bin_counts units[2];
};

static void bin_add(struct bin *bin, const struct process_summary *stage)
{
	struct bin_counts *unit = &bin->units[!!(stage->flags & STAGE_PIECES)];
	const struct figures *figures = &stage->figures;
	const struct role *role = &stage->role;

	if (bin->feeds_outside ? role->leaves_bin : role->is_last) {
		unit->completed += figures->completed;
		unit->unmatched += figures->unmatched;
		unit->late += figures->late;
		if (figures->completed) {
			unit->exits++;
			unit->fps = figures->fps;
		}
	}
	bin->flags |= stage->flags & STAGE_HIDES_DROPS;
	if (!figures_are_used(figures))
		return;
	bin->used++;
	bin->last_used = stage;
	bin->entries += !role->inputs_in_bin;
	bin->forks |= role->inputs_in_bin > 1 || role->outputs_in_bin > 1;
	bin->flags |= stage->flags & STAGE_UNLINKED;
	/*
	 * A source that waits for outside input has no latency, since its frames are first seen as
	 * they leave it. It is skipped so that it does not make the sum NAN.
	 */
	if (figures->timed || !(stage->flags & STAGE_UNLINKED))
		bin->latency += figures_shown(figures).latency;
	unit->used++;
	unit->dropped += figures->dropped;
	unit->ongoing += figures->ongoing;
	unit->unknown += figures->unknown;
	unit->repeated += figures->repeated;
}

/*
 * The row counts the frames that leave the bin. The stages' mean latencies can be added only if
 * every frame passes through each of them. Percentiles and busy times can never be added.
 */
static bool bin_figures(const struct bin *bin, struct process_summary *row)
{
	bool pieces =
		!bin->units[false].exits && (bin->units[true].exits || !bin->units[false].used);
	const struct bin_counts *unit = &bin->units[pieces], *other = &bin->units[!pieces];
	struct figures *figures = &row->figures;

	for_each_figure(figure)
		if (figure->unit != FIGURE_COUNT)
			*real_at(figures, figure) = NAN;
	row->flags = bin->flags | (pieces && bin->used ? STAGE_PIECES : 0);
	figures->hides_drops = bin->flags & STAGE_HIDES_DROPS;
	figures->completed = figures->timed = unit->completed;
	figures->dropped = unit->dropped;
	figures->counter = unit->completed + unit->dropped;
	figures->ongoing = unit->ongoing;
	figures->unknown = unit->unknown;
	figures->repeated = unit->repeated;
	figures->unmatched = unit->unmatched;
	figures->late = unit->late;
	if (unit->exits == 1)
		figures->fps = unit->fps;
	if (unit->exits == 1 && bin->used == 1 && !figures->hides_drops)
		*figures = bin->last_used->figures;
	else if (unit->exits == 1 && bin->entries == 1 && !bin->forks && !other->used &&
		 bin->latency > 0)
		figures->latency = bin->latency;
	return !other->dropped && !other->exits;
}

bool fold_row_of_bin(struct process_summary *row, const struct module_summary *const *modules,
		     size_t count)
{
	struct bin bin = { 0 };

	*row = (struct process_summary){ .name = "PROCESS" };
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < modules[i]->process_count; j++)
			bin.feeds_outside |= modules[i]->processes[j].role.leaves_bin;
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < modules[i]->process_count; j++) {
			bin_add(&bin, &modules[i]->processes[j]);
			row->role.place += modules[i]->processes[j].role.place;
		}
	}
	return bin_figures(&bin, row);
}
