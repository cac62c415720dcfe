// SPDX-License-Identifier: MIT
/*
 * The records of FFmpeg's hooks, as selftests/ffmpeg/capture.c stores them. Whatever they say, each
 * event must be one that a dump can hold, and each frame that begins must be settled by the end.
 */
#include "ffmpeg/stored.h"
#include "fuzz/stored_events.h"

#include "base/table.h"

struct checker {
	struct names names;
	struct table open; /* how many frames of each identity are open in each stage */
};

static uint64_t frame_hash(const struct event *event)
{
	uint64_t place =
		(uint64_t)event->stage << 48 ^ (uint64_t)event->stream << 16 ^ event->opening;

	return place * 0x9e3779b97f4a7c15ULL ^ (uint64_t)event->key;
}

static void frame_follow(struct checker *checker, const struct event *event)
{
	uint64_t key = frame_hash(event);
	uintptr_t count = (uintptr_t)table_get(&checker->open, key);

	if (event->kind == EVENT_BEGIN)
		count++;
	else if (event->kind == EVENT_WITHDRAW || event->kind == EVENT_ABANDON ||
		 event->kind == EVENT_STOP ||
		 (event->kind == EVENT_END && !(event->flags & EVENT_UNTIMED)))
		require(count--);
	else if (event->kind == EVENT_END || event->kind == EVENT_DROP)
		count -= !!count;
	if (count)
		require(!table_put(&checker->open, key, (void *)count));
	else
		table_remove(&checker->open, key);
}

static int check(void *context, const struct event *events, size_t count)
{
	struct checker *checker = context;

	require_storable(&checker->names, events, count);
	for (size_t i = 0; i < count; i++)
		frame_follow(checker, &events[i]);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct playback playback = { .time = STORED_START };
	struct checker checker = { 0 };
	struct stored_piece piece;

	playback.interpreter =
		ffmpeg_interpreter_new(&checker.names, (struct event_sink){ check, &checker });
	for (; size >= sizeof(piece); data += sizeof(piece), size -= sizeof(piece)) {
		memcpy(&piece, data, sizeof(piece));
		require(!playback_take(&playback, &piece));
	}
	require(!ffmpeg_interpreter_finish(playback.interpreter, playback.time));
	require(!checker.open.count);
	ffmpeg_interpreter_free(playback.interpreter);
	table_release(&checker.open);
	names_release(&checker.names);
	return 0;
}
