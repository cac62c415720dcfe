// SPDX-License-Identifier: MIT
/*
 * The caller appends jobs and the thread removes them, under @lock, which neither holds during
 * I/O. @changed wakes the other side. The compressor and its output belong to the thread.
 */
#include "store/spool.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/helper_thread.h"
#include "base/list.h"

/* More than the header of a deflate block and the end of the one before can take. */
#define PART_OVERHEAD 320
/* A shorter part does not repay a Huffman table of its own. */
#define PART_WORTH_TUNING 128
#define PART_WORTH_RESTARTING 8192

struct job {
	struct list_link link;
	struct block_label label;
	int part_count;
	uint32_t part_sizes[ENCODER_PARTS];
	uint8_t payload[];
};

struct spool {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct list jobs;
	size_t queued, backlog;
	bool closing;
	atomic_int status;

	pthread_t thread;
	struct block_sink *sink;
	z_stream zlib;
	uint8_t *output;
	size_t output_capacity;
};

#define SAMPLES 1024
/*
 * Thresholds for byte_match_chance(). Random bytes give 1/256, and NOISY is hardly more than that.
 */
#define NOISY (1.5 / 256)
#define MONOTONOUS 0.75

/* The chance that two of the bytes are equal, going by a sample. */
static double byte_match_chance(const uint8_t *data, size_t size)
{
	size_t stride = size / SAMPLES | 1;
	uint32_t seen[256] = { 0 }, equal_pairs = 0, samples = 0;

	for (size_t i = 0; i < size; i += stride, samples++)
		equal_pairs += seen[data[i]]++;
	return 2.0 * equal_pairs / samples / samples;
}

/*
 * Choose zlib's settings for one column. The low bytes of times are noise, so storing them
 * uncompressed is fastest. After prediction, the other per-event columns have runs of one byte but
 * no repeated sequences, and searching for those costs both time and space, so they get Z_RLE.
 * Columns that are nearly all one byte are the exception: zlib inflates them several times faster
 * if they were compressed with the default strategy.
 */
static void tune(z_stream *zlib, int part, const uint8_t *data, size_t size)
{
	double chance = byte_match_chance(data, size);
	bool find_matches = part <= 1 + COLUMN_KEYS || chance > MONOTONOUS;

	deflate(zlib, Z_BLOCK);
	if (chance <= NOISY)
		deflateParams(zlib, Z_NO_COMPRESSION, Z_DEFAULT_STRATEGY);
	else
		deflateParams(zlib, Z_BEST_SPEED, find_matches ? Z_DEFAULT_STRATEGY : Z_RLE);
}

/*
 * Sliding zlib's window along costs more than compressing a column does. So end on a byte boundary,
 * and go on with an empty window: to a reader it is still one stream. False if there is no room.
 */
static bool restart(z_stream *zlib)
{
	deflate(zlib, Z_SYNC_FLUSH);
	return zlib->avail_out && deflateReset(zlib) == Z_OK;
}

/* Gives the size of the result, or zero if it would not fit in @room. */
static size_t job_deflate(const struct job *job, z_stream *zlib, uint8_t *output, size_t room)
{
	const uint8_t *data = job->payload;

	deflateReset(zlib);
	zlib->next_out = output;
	zlib->avail_out = room;
	zlib->avail_in = 0;
	deflateParams(zlib, Z_BEST_SPEED, Z_DEFAULT_STRATEGY);
	for (int i = 0; i < job->part_count; data += job->part_sizes[i++]) {
		if (job->part_sizes[i] >= PART_WORTH_RESTARTING && !restart(zlib))
			return 0;
		if (job->part_sizes[i] >= PART_WORTH_TUNING)
			tune(zlib, i, data, job->part_sizes[i]);
		zlib->next_in = data;
		zlib->avail_in = job->part_sizes[i];
		deflate(zlib, Z_NO_FLUSH);
		if (zlib->avail_in)
			return 0;
	}
	return deflate(zlib, Z_FINISH) == Z_STREAM_END ? (size_t)(zlib->next_out - output) : 0;
}

static int job_write(struct job *job, struct spool *spool)
{
	struct block *block = &job->label.block;
	size_t room = block->size + PART_OVERHEAD;
	const uint8_t *payload = job->payload;
	struct packed_block *packed;

	if (array_reserve(spool->output, spool->output_capacity, room))
		return -ENOMEM;
	block->stored_size = job_deflate(job, &spool->zlib, spool->output, room);
	if (block->stored_size && block->stored_size < block->size) {
		block->flags |= BLOCK_DEFLATED;
		payload = spool->output;
	} else {
		block->stored_size = block->size;
	}
	block->checksum = block_checksum(payload, block->stored_size);
	packed = malloc(sizeof(*packed) + PACKED_HEADROOM + block->stored_size);
	if (!packed)
		return -ENOMEM;
	*packed = (struct packed_block){ .block = *block,
					 .role = job->label.role,
					 .tally = job->label.tally,
					 .weight = job->label.weight };
	memcpy(packed->data + PACKED_HEADROOM, payload, block->stored_size);
	return spool->sink->put(spool->sink, packed);
}

/* Give back the room of the job that is @done, and wait for the next. NULL when closing. */
static struct job *spool_next(struct spool *spool, struct job *done)
{
	struct job *job;

	pthread_mutex_lock(&spool->lock);
	if (done) {
		spool->queued -= sizeof(*done) + done->label.block.size;
		pthread_cond_signal(&spool->changed);
	}
	while (!(job = list_first(&spool->jobs, struct job, link)) && !spool->closing)
		pthread_cond_wait(&spool->changed, &spool->lock);
	if (job)
		list_remove(&spool->jobs, &job->link);
	pthread_mutex_unlock(&spool->lock);
	free(done);
	return job;
}

static void *spool_run(void *context)
{
	struct spool *spool = context;

	for (struct job *job = NULL; (job = spool_next(spool, job));)
		if (!spool->status)
			spool->status = job_write(job, spool);
	return NULL;
}

static void spool_free(struct spool *spool)
{
	deflateEnd(&spool->zlib);
	free(spool->output);
	free(spool);
}

int spool_open(struct spool **result, struct block_sink *sink, size_t backlog)
{
	struct spool *spool = malloc(sizeof(*spool));
	int status = -ENOMEM;

	if (!spool)
		return status;
	*spool = (struct spool){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER,
				 .backlog = backlog,
				 .sink = sink };
	if (deflateInit2(&spool->zlib, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8,
			 Z_DEFAULT_STRATEGY) == Z_OK)
		status = helper_thread_start(&spool->thread, spool_run, spool);
	if (status)
		spool_free(spool);
	else
		*result = spool;
	return status;
}

/* No lock is needed, since only the caller's thread reads @backlog. */
void spool_set_backlog(struct spool *spool, size_t backlog)
{
	spool->backlog = backlog;
}

bool spool_has_room(struct spool *spool, bool wait)
{
	bool room;

	pthread_mutex_lock(&spool->lock);
	while (!(room = spool->queued < spool->backlog) && wait) {
		spool_wake(spool);
		pthread_cond_wait(&spool->changed, &spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return room;
}

int spool_add(struct spool *spool, const struct block_label *label, const struct bytes *parts,
	      int count)
{
	size_t size = 0;
	struct job *job;

	for (int i = 0; i < count; i++)
		size += parts[i].size;
	job = malloc(sizeof(*job) + size);
	if (!job)
		return -ENOMEM;
	*job = (struct job){ .label = *label, .part_count = count };
	job->label.block.size = 0;
	for (int i = 0; i < count; i++) {
		if (parts[i].size)
			memcpy(job->payload + job->label.block.size, parts[i].data, parts[i].size);
		job->label.block.size += job->part_sizes[i] = parts[i].size;
	}

	pthread_mutex_lock(&spool->lock);
	list_append(&spool->jobs, &job->link);
	spool->queued += sizeof(*job) + size;
	pthread_mutex_unlock(&spool->lock);
	return 0;
}

void spool_wake(struct spool *spool)
{
	pthread_cond_signal(&spool->changed);
}

int spool_status(struct spool *spool)
{
	return spool->status;
}

int spool_close(struct spool *spool)
{
	int status;

	pthread_mutex_lock(&spool->lock);
	spool->closing = true;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->thread, NULL);
	status = spool->status;
	spool_free(spool);
	return status;
}
