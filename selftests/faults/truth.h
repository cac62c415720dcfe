/* SPDX-License-Identifier: MIT */
/*
 * How a program that watches cameras tells the truth about its frames, with no help from the
 * tracer. It appends lines to the file "truth", which outlives a kill:
 *
 *	STAGE STREAM in			a frame is about to enter
 *	STAGE STREAM none		the last one did not enter after all
 *	STAGE STREAM drop		one is about to be dropped there
 *	STAGE STREAM doubt		one has not come out, so it is dropped or still inside
 *	STAGE STREAM out LEAST MOST	one has left, and took at least and at most so many ns
 *	STAGE STREAM flushed LEAST MOST	the same while its pipeline was stopping, so it need not
 *count
 *
 * It starts once there is a file named "go", and ends once there is one named "enough".
 */
#ifndef SELFTESTS_FAULTS_TRUTH_H
#define SELFTESTS_FAULTS_TRUTH_H

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "sdk/counter.h"

#define MAX_CAMERAS 8
/* A camera that has sent nothing for this long is connected again. */
#define CAMERA_PATIENCE (400 * NS_PER_MS)
#define CAMERA_RETRY_US 50000
#define WORK_US 3000

static int truth_fd;

static inline void truth_tell(const char *stage, const char *stream, const char *what)
{
	char line[128];
	int length = snprintf(line, sizeof(line), "%s %s %s\n", stage, stream, what);

	if (write(truth_fd, line, length) != length)
		err(2, "cannot tell the truth");
}

static inline void truth_time(const char *stage, const char *stream, const char *word,
			      int64_t least, int64_t most)
{
	char what[64];

	snprintf(what, sizeof(what), "%s %" PRId64 " %" PRId64, word, least, most);
	truth_tell(stage, stream, what);
}

static inline void truth_leave(const char *stage, const char *stream, int64_t least, int64_t most)
{
	truth_time(stage, stream, "out", least, most);
}

/* Gives how long it took. */
static inline int64_t truth_work(void)
{
	int64_t start = monotonic_read();

	usleep(WORK_US);
	return monotonic_read() - start;
}

static inline bool truth_is_enough(void)
{
	return !access("enough", F_OK);
}

/* Give each of @urls to a thread that runs @watch. A camera's name is the last part of its URL. */
static inline int truth_run(char **urls, void *(*watch)(void *url))
{
	pthread_t threads[MAX_CAMERAS];
	int count = 0;

	truth_fd = open("truth", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	while (access("go", F_OK) && !truth_is_enough())
		usleep(10000);
	for (; count < MAX_CAMERAS && urls[count]; count++)
		if (pthread_create(&threads[count], NULL, watch, urls[count]))
			errx(2, "cannot start a thread");
	while (count--)
		pthread_join(threads[count], NULL);
	truth_tell("program", "all", "finished");
	return 0;
}

static inline const char *camera_name(const char *url)
{
	return strrchr(url, '/') + 1;
}

#endif
