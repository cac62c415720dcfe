// SPDX-License-Identifier: MIT
#include "analysis/what_if/replay_work.h"

/* The visit to replay is one within this many of the visit that was recorded at that time. */
#define NEIGHBOURS 6U

double replay_row_next_work(struct replay *replay, struct model_row *row)
{
	const struct model *model = replay->model;
	const struct model_stage *stage = row->stage;
	struct row_state *state = &row->state;
	size_t count = row->timed_count;
	double work;

	if (!isnan(stage->fixed))
		return stage->fixed;
	if (!count)
		return 0;
	if (model->is_live || !model->drains) {
		double time =
			fmod(replay->now + ceil(replay->warm_up / model->length) * model->length -
				     replay->warm_up,
			     model->length);

		if (state->nearest && row->timed[state->nearest - 1]->begin > time)
			state->nearest = 0;
		while (state->nearest < count && row->timed[state->nearest]->begin < time)
			state->nearest++;
		if (state->cursor >= MIN(state->nearest + NEIGHBOURS, count) ||
		    state->cursor + NEIGHBOURS < state->nearest)
			state->cursor = state->nearest - MIN(state->nearest, NEIGHBOURS);
	}
	work = row->timed[state->cursor++ % count]->work * (1 - stage->contention);
	work *= stage->wakeup_share + (1 - stage->wakeup_share) * stage->factor;
	/*
	 * A stage that reports its own time has put all of it on the frames that came out, so
	 * spread it over those that go in.
	 */
	return stage->own_time && !stage->holds ? work * row->kept * (1 + row->copies) : work;
}

double replay_stage_recorded_slowdown(const struct model *model, const struct model_stage *stage)
{
	return stage->contention > 0 || model->outside_threads <= 0 ?
		       1 :
		       MAX((stage->cpus_used + model->outside_threads) / model->cores, 1);
}
