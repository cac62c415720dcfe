// SPDX-License-Identifier: MIT
/*
 * waiting_viewer marked|unmarked URL...: a program, as truth.h says, that waits in each way that
 * the preloaded library hooks. A camera is a thread that writes numbers into a pipe, and vanishes
 * after some of them. In "work", a frame takes a lock that all cameras share, and waits for a
 * helper that sleeps. The stage is marked with the library, or else left to a probe on
 * frame_work().
 */
#include <poll.h>
#include <semaphore.h>

#include <stagetrace.h>

#include "faults/truth.h"

#define FRAMES_OF_A_CONNECTION 12
#define FRAME_PERIOD_US 15000

struct connection {
	const char *name;
	int pipe[2];
	sem_t asked;
	pthread_mutex_t lock;
	pthread_cond_t answered;
	int64_t worked; /* zero while the helper is at work */
	bool closing;
};

static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;
static stagetrace_stage_t work;
static bool marked;

static void *camera_run(void *context)
{
	struct connection *connection = context;

	for (int64_t frame = 0; frame < FRAMES_OF_A_CONNECTION; frame++)
		if (usleep(FRAME_PERIOD_US) ||
		    write(connection->pipe[1], &frame, sizeof(frame)) != sizeof(frame))
			err(3, "a camera was disturbed");
	close(connection->pipe[1]);
	return NULL;
}

static void *helper_run(void *context)
{
	struct connection *connection = context;

	while (!sem_wait(&connection->asked) && !connection->closing) {
		int64_t worked = truth_work();

		pthread_mutex_lock(&connection->lock);
		connection->worked = worked;
		pthread_cond_signal(&connection->answered);
		pthread_mutex_unlock(&connection->lock);
	}
	return NULL;
}

void frame_work(const char *name, int64_t frame, struct connection *connection);

__attribute__((noinline)) void frame_work(const char *name, int64_t frame,
					  struct connection *connection)
{
	/* The arguments are used, so that they stay where the probe looks for them. */
	__asm__ volatile("" : : "r"(name), "r"(frame));
	pthread_mutex_lock(&shared);
	pthread_mutex_lock(&connection->lock);
	connection->worked = 0;
	sem_post(&connection->asked);
	while (!connection->worked)
		pthread_cond_wait(&connection->answered, &connection->lock);
	pthread_mutex_unlock(&connection->lock);
	if (pthread_mutex_unlock(&shared))
		errx(3, "a lock was disturbed");
}

static void connection_read(struct connection *connection)
{
	stagetrace_stream_t stream = marked ? stagetrace_stream_open(connection->name) : 0;
	struct pollfd input = { connection->pipe[0], POLLIN, 0 };
	int64_t frame, expected = 0, start;

	while (poll(&input, 1, -1) == 1 && read(input.fd, &frame, sizeof(frame)) == sizeof(frame) &&
	       frame == expected++) {
		truth_tell("work", connection->name, "in");
		start = monotonic_read();
		if (marked)
			stagetrace_begin(work, stream, frame);
		frame_work(connection->name, frame, connection);
		if (marked)
			stagetrace_end(work, stream, frame);
		truth_leave("work", connection->name, connection->worked, monotonic_read() - start);
	}
	if (expected != FRAMES_OF_A_CONNECTION)
		errx(3, "a pipe was disturbed");
	if (marked)
		stagetrace_stream_close(stream);
}

static void *camera_watch(void *url)
{
	while (!truth_is_enough()) {
		struct connection connection = { .name = camera_name(url),
						 .lock = PTHREAD_MUTEX_INITIALIZER,
						 .answered = PTHREAD_COND_INITIALIZER };
		pthread_t camera, helper;

		if (pipe(connection.pipe) || sem_init(&connection.asked, 0, 0) ||
		    pthread_create(&camera, NULL, camera_run, &connection) ||
		    pthread_create(&helper, NULL, helper_run, &connection))
			errx(2, "cannot connect");
		connection_read(&connection);
		connection.closing = true;
		sem_post(&connection.asked);
		pthread_join(helper, NULL);
		pthread_join(camera, NULL);
		close(connection.pipe[0]);
		usleep(CAMERA_RETRY_US);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: waiting_viewer marked|unmarked URL...");
	marked = !strcmp(argv[1], "marked");
	if (marked)
		work = stagetrace_stage("viewer", "work", "PROCESS", 0);
	return truth_run(argv + 2, camera_watch);
}
