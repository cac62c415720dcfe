// SPDX-License-Identifier: MIT
/*
 * capture FILE COMMAND...: stores what the hooks on FFmpeg report of the command, for replay.c.
 * LD_PRELOAD must name the preloaded library. Exits with the command's status.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ffmpeg/stored.h"
#include "model/clock.h"
#include "record/merge.h"
#include "source/memory/memory_source.h"

static int store(void *file, const struct event *events, size_t count)
{
	static int64_t last;

	for (const struct event *event = events; count--; event++) {
		struct ffmpeg_piece piece = { event->key, event->stream, (uint32_t)event->arg };
		struct stored_piece stored = { .thread = event->thread,
					       .label = ffmpeg_piece_label(event),
					       .is_head = event->kind == FFMPEG_RAW_HEAD };
		int64_t now = event->time / NS_PER_US;
		struct ffmpeg_head head;

		if (event->kind == EVENT_GAP && event->domain == DOMAIN_MEMORY)
			errx(1, "records were lost");
		if (!stored.is_head && event->kind != FFMPEG_RAW_BODY)
			continue;
		/* Only a head's time is used, and the others' would only take room. */
		if (stored.is_head) {
			stored.delay = last ? now - last : 0;
			last = now;
		}
		memcpy(&head, &piece, sizeof(head));
		if (stored.is_head && head.function == FFMPEG_EXIT) {
			head.object = INT64_MAX;
			memcpy(&piece, &head, sizeof(head));
		}
		memcpy(stored.piece, &piece, sizeof(piece));
		fwrite(&stored, sizeof(stored), 1, file);
	}
	return 0;
}

static void note(const char *text)
{
	warnx("%s", text);
}

int main(int argc, char **argv)
{
	FILE *file = argc > 2 ? fopen(argv[1], "we") : NULL;
	struct merge merge = { 0 };
	const struct event_sink merged = { merge_write, &merge };
	struct memory_source *memory;
	struct names names = { 0 };
	struct source *source;
	struct error error;
	int status = 0;
	pid_t child;

	if (!file)
		errx(2, "usage: capture FILE COMMAND...");
	if (memory_source_open(&memory, &names, MEMORY_DEFAULT_BUFFER, note, &error) ||
	    memory_source_start(memory, &error))
		errx(1, "%s", error.text);
	source = memory_source_base(memory);
	putenv((char *)memory_source_variable(memory));
	child = fork();
	if (!child) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	for (bool last = false; !last; usleep(10000)) {
		last = waitpid(child, &status, WNOHANG);
		if (source->read(source, &merged, last, &error))
			errx(1, "%s", error.text);
	}
	merge_flush(&merge, clock_now(), INT64_MAX, &(struct event_sink){ store, file });
	merge_release(&merge);
	source->close(source);
	names_release(&names);
	return fclose(file) ? 1 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
