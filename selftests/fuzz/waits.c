// SPDX-License-Identifier: MIT
/*
 * A program's wait table. The input is a script for a program that writes waits, sound or not,
 * while a recorder reads them and sums them up. This process is both.
 */
#include <sys/mman.h>
#include <unistd.h>

#include <uapi/wait_table.h>

#include "fuzz/stored_events.h"
#include "interpret/wait_summer.h"
#include "model/clock.h"
#include "sdk/layout.h"
#include "source/waits/wait_source.h"

static struct names names;
static struct memory_source *memory;

static size_t list_self(void *context, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	pids[0] = getpid();
	return 1;
}

static void ignore(const char *note)
{
}

static struct wait_table *table_make(int fd)
{
	struct wait_table *table;

	require(!ftruncate(fd, sizeof(*table)) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) &&
		region_lock(fd, SIDE_LIBRARY));
	table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	require(table != MAP_FAILED);
	table->magic = WAIT_TABLE_MAGIC;
	table->pid = getpid();
	table->head = UINT32_MAX - 2;
	return table;
}

/* Mostly one of a few threads, of which the first is real. */
static uint32_t take_thread(struct cursor *in)
{
	uint8_t choice = cursor_byte(in);

	return choice < 192 ? (uint32_t)getpid() + choice % 4 : (uint32_t)take_number(in);
}

static int64_t take_time(struct cursor *in)
{
	return (int64_t)((uint64_t)clock_now() + (uint64_t)take_number(in));
}

static void record_write(struct wait_table *table, struct cursor *in, bool finished)
{
	struct wait_record *record = &table->records[table->head++ % WAIT_RECORDS];

	record->number = finished ? table->head : 0;
	record->thread = take_thread(in);
	record->end = take_time(in);
	record->length = take_number(in);
	record->spread = take_number(in);
	record->waker = take_thread(in);
	record->peer = cursor_byte(in);
	record->reason = cursor_byte(in) % (WAIT_REASON_COUNT + 1);
	record->flags = cursor_byte(in);
}

static void slot_write(struct wait_table *table, struct cursor *in)
{
	struct wait_slot *slot = &table->slots[getpid() % WAIT_SLOTS];

	slot->since = take_time(in);
	slot->thread = take_thread(in);
	slot->holder = take_thread(in);
	slot->fd = (int32_t)take_number(in);
	slot->reason = cursor_byte(in);
	slot->flags = cursor_byte(in);
	slot->scope = cursor_byte(in);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wait_summer *summer =
		wait_summer_new(&names, (struct event_sink){ require_storable, &names });
	const struct event_sink sink = { wait_summer_write, summer };
	int fd = memfd_create(WAIT_TABLE_NAME, MFD_ALLOW_SEALING);
	struct wait_table *table = table_make(fd);
	struct cursor in = { data, data + size, false };
	struct source *source;
	struct error error;

	require(memory || !memory_source_open(&memory, &names, 1 << 20, ignore, &error));
	source = wait_source_new((struct process_lister){ list_self }, memory, false);
	if (cursor_byte(&in) & 1)
		table->pid = take_thread(&in);
	require(!source->read(source, &sink, false, &error) && table->lease);
	while (cursor_left(&in)) {
		uint8_t order = cursor_byte(&in) % 16;

		/* A last read looks at the threads, however soon it comes. */
		if (order < 2)
			require(!source->read(source, &sink, order, &error));
		else if (order == 2)
			table->head += (uint32_t)take_number(&in);
		else if (order == 3)
			table->lease = take_number(&in);
		else if (order == 4)
			slot_write(table, &in);
		else
			record_write(table, &in, order != 5);
	}
	require(!source->read(source, &sink, true, &error) && !wait_summer_finish(summer));
	source->close(source);
	wait_summer_free(summer);
	munmap(table, sizeof(*table));
	close(fd);
	return 0;
}
