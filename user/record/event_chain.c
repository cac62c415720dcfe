// SPDX-License-Identifier: MIT
#include "record/event_chain.h"

#include <errno.h>

#include "base/util.h"
#include "interpret/ffmpeg/interpreter.h"
#include "interpret/gst/interpreter.h"
#include "interpret/runtime/interpreter.h"
#include "interpret/wait_summer.h"
#include "model/clock.h"
#include "lineage/linker.h"
#include "lineage/sample_placer.h"

/*
 * How long the merge waits for events that arrive late. The wait is shorter when it holds many
 * events.
 */
#define HOLD_BACK (100 * NS_PER_MS)
#define FLOOD_HOLD_BACK (5 * NS_PER_MS)

/*
 * Each flush must first bring the state of every stage into the CPU's cache, so the more stages
 * there are, the more events it waits for.
 */
#define LEAST_FLUSH 49152U
#define FLUSH_PER_STAGE 256U

/*
 * GStreamer's interpreter makes one event out of several records, so it writes a few dozen at a
 * time. If the later steps took turns with it that often, each would push the other's tables out of
 * the CPU's cache. So short writes are gathered, up to MOST_GATHERED events.
 */
#define SHORT_WRITE 256
#define USUAL_WRITE 512U
#define MOST_GATHERED 8192

static int gathered_flush(struct event_chain *chain)
{
	struct event_queue *gathered = &chain->gathered;

	/* In batches of the usual size, since triggers and slices are only checked between them. */
	for (size_t at = 0; at < gathered->count && !gathered->error; at += USUAL_WRITE)
		gathered->error =
			chain->interpreted.write(chain->interpreted.context, &gathered->events[at],
						 MIN(gathered->count - at, USUAL_WRITE));
	gathered->count = 0;
	return gathered->error;
}

static int gathered_write(void *context, const struct event *events, size_t count)
{
	struct event_chain *chain = context;
	struct event_queue *gathered = &chain->gathered;

	if (count >= SHORT_WRITE)
		return gathered_flush(chain) ?:
			       chain->interpreted.write(chain->interpreted.context, events, count);
	for (size_t i = 0; i < count; i++)
		event_queue_add(gathered, events[i]);
	return gathered->count < MOST_GATHERED ? 0 : gathered_flush(chain);
}

/* The steps are created from the last to the first, since each needs the next as its sink. */
int event_chain_open(struct event_chain *chain, struct names *names, bool has_devices,
		     bool has_stacks, struct event_sink sink)
{
	*chain = (struct event_chain){ .names = names };
	if (has_stacks) {
		chain->samples = sample_placer_new(names, sink);
		if (!chain->samples)
			return -ENOMEM;
		sink = (struct event_sink){ sample_placer_write, chain->samples };
	}
	chain->waits = wait_summer_new(names, sink);
	if (!chain->waits)
		return -ENOMEM;
	sink = (struct event_sink){ wait_summer_write, chain->waits };
	if (has_devices) {
		chain->linker = linker_new(names, sink);
		if (!chain->linker)
			return -ENOMEM;
		sink = (struct event_sink){ linker_write, chain->linker };
	}
	chain->interpreted = sink;
	chain->gst = gst_interpreter_new(names, (struct event_sink){ gathered_write, chain });
	if (!chain->gst)
		return -ENOMEM;
	sink = (struct event_sink){ gst_interpreter_write, chain->gst };
	chain->ffmpeg = ffmpeg_interpreter_new(names, sink);
	if (!chain->ffmpeg)
		return -ENOMEM;
	sink = (struct event_sink){ ffmpeg_interpreter_write, chain->ffmpeg };
	chain->runtimes =
		runtime_interpreter_new(names, sink, ffmpeg_interpreter_framework(chain->ffmpeg),
					gst_interpreter_framework(chain->gst));
	if (!chain->runtimes)
		return -ENOMEM;
	sink = (struct event_sink){ runtime_interpreter_write, chain->runtimes };

	chain->interpreters = sink;
	if (has_stacks)
		sink = (struct event_sink){ sample_placer_add_notices, &chain->interpreters };
	chain->merged = sink;
	return 0;
}

void event_chain_close(struct event_chain *chain)
{
	merge_release(&chain->merge);
	ffmpeg_interpreter_free(chain->ffmpeg);
	gst_interpreter_free(chain->gst);
	runtime_interpreter_free(chain->runtimes);
	event_queue_release(&chain->gathered);
	linker_free(chain->linker);
	wait_summer_free(chain->waits);
	sample_placer_free(chain->samples);
}

bool event_chain_is_full(const struct event_chain *chain)
{
	size_t enough = MAX(chain->names->stage_count * FLUSH_PER_STAGE, LEAST_FLUSH);

	return merge_held(&chain->merge) >= MIN(enough, EVENT_CHAIN_FLOOD / 2U);
}

int64_t event_chain_limit(const struct event_chain *chain, int64_t read_at)
{
	return read_at -
	       (merge_held(&chain->merge) > EVENT_CHAIN_FLOOD ? FLOOD_HOLD_BACK : HOLD_BACK);
}

int event_chain_flush(struct event_chain *chain, int64_t limit)
{
	int64_t now = clock_now();
	int result = merge_flush(&chain->merge, now, limit, &chain->merged);

	result = result ?: runtime_interpreter_advance(chain->runtimes, MIN(limit, now));
	result = result ?: ffmpeg_interpreter_advance(chain->ffmpeg, MIN(limit, now));
	result = result ?: gst_interpreter_advance(chain->gst, MIN(limit, now));
	return result ?: gathered_flush(chain);
}

int event_chain_finish(struct event_chain *chain, int64_t end)
{
	int result = event_chain_flush(chain, INT64_MAX);

	merge_release(&chain->merge);
	result = result ?: runtime_interpreter_finish(chain->runtimes, end);
	result = result ?: ffmpeg_interpreter_finish(chain->ffmpeg, end);
	result = result ?: gst_interpreter_finish(chain->gst, end);
	result = result ?: gathered_flush(chain);
	result = result ?: wait_summer_finish(chain->waits);
	return result || !chain->samples ? result : sample_placer_finish(chain->samples);
}

void event_chain_mark_streams(const struct event_chain *chain, struct stream_set *used)
{
	merge_mark_streams(&chain->merge, used);
	runtime_interpreter_mark_streams(chain->runtimes, used);
	if (chain->linker)
		linker_mark_streams(chain->linker, used);
}
