// SPDX-License-Identifier: MIT
/*
 * replay [FROM TO] <RECORDS >DUMP: interprets what capture.c has stored. The pieces from FROM to
 * TO, in per cent, are lost; if FROM is zero, they came before the recording. Each fact is printed
 * to standard error: its module, its stream, its name and its value. So are the two ends of each
 * link, with a token and a key.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "ffmpeg/stored.h"
#include "store/dump_writer.h"

#define MAX_PIECES (1 << 18)

static struct names names;

static int take(void *writer, const struct event *events, size_t count)
{
	static const char *const facts[] = {
		[FACT_LIVE] = "live",	      [FACT_NOT_LIVE] = "not-live",
		[FACT_END_OF_STREAM] = "end", [FACT_PROBING] = "probing",
		[FACT_SEEK] = "seek",	      [FACT_SEEK_FRAME] = "seek-frame",
		[FACT_SEGMENT] = "segment",
	};

	for (const struct event *event = events; event < events + count; event++) {
		const char *module =
			event_has_stage(event) ? names.stages[event->stage].module : NULL;

		if (event->kind == EVENT_FACT)
			fprintf(stderr, "%s %s %s %" PRId64 "\n", module,
				names.streams[event->stream], facts[event->fact], event->value);
		else if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE)
			fprintf(stderr, "%s %s %s %" PRId64 " %" PRId64 "\n", module,
				names.streams[event->stream],
				event->kind == EVENT_SEND ? "send" : "link", event->token,
				event->key);
	}
	return dump_writer_write(writer, events, count);
}

/* A hook describes each object again to a new recorder, just ahead of its next call. */
static bool is_description(const struct stored_piece *piece, const struct stored_piece *end)
{
	uint32_t thread = piece->thread;

	while (piece < end && (piece->thread != thread || !piece->is_head))
		piece++;
	return piece < end &&
	       (piece->piece[0] == FFMPEG_NODE ||
		(piece->piece[0] == FFMPEG_NAME &&
		 piece->piece[offsetof(struct ffmpeg_head, result)] != FFMPEG_OPEN_INPUT));
}

int main(int argc, char **argv)
{
	static const struct trace_info info = { .start = { STORED_START, 1700000000 * NS_PER_S } };
	static struct stored_piece pieces[MAX_PIECES];
	size_t count = fread(pieces, sizeof(*pieces), MAX_PIECES, stdin);
	size_t from = argc > 2 ? count * atoi(argv[1]) / 100 : 0;
	size_t to = argc > 2 ? count * atoi(argv[2]) / 100 : 0;
	struct playback playback = { .time = STORED_START };
	struct dump_writer *writer;
	struct error error;
	int result = 0;

	if (!count || !feof(stdin))
		errx(2, "no records, or too many");
	if (dump_writer_open(&writer, 1, &names, &info, &(struct dump_options){ .wait = true },
			     &error))
		errx(1, "%s", error.text);
	playback.interpreter = ffmpeg_interpreter_new(&names, (struct event_sink){ take, writer });
	for (size_t i = 0, unmarked = from; !result && i < count; i++) {
		if (i >= from && i < to && !is_description(&pieces[i], pieces + count)) {
			playback.time += pieces[i].delay * NS_PER_US;
			continue;
		}
		if (unmarked && i >= to && pieces[i].is_head) {
			pieces[i].piece[offsetof(struct ffmpeg_head, flags)] |= FFMPEG_AFTER_LOSS;
			unmarked = 0;
		}
		result = playback_take(&playback, &pieces[i]);
	}
	result = result ?: ffmpeg_interpreter_finish(playback.interpreter, playback.time);
	ffmpeg_interpreter_free(playback.interpreter);
	if (dump_writer_close(writer, (struct clock_pair){ playback.time, info.start.wall },
			      &error))
		errx(1, "%s", error.text);
	names_release(&names);
	return !!result;
}
