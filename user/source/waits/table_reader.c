// SPDX-License-Identifier: MIT
#include "source/waits/table_reader.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "source/memory/region_finder.h"
#include "source/memory/region_reader.h"

#define LONGEST_PREEMPTION NS_PER_S

/* Gives 1 to end the search. Another recorder may have the table, and then keeps it. */
static int table_take(void *context, pid_t pid, int fd)
{
	struct table_reader *reader = context;
	struct wait_table *table;
	struct stat status;
	uint32_t head;

	if (region_file_check(fd, &status) || status.st_size != sizeof(*table))
		return 0;
	table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (table == MAP_FAILED)
		return 0;
	if (load_acquire(&table->magic) != WAIT_TABLE_MAGIC || !region_lock(fd, SIDE_RECORDER) ||
	    (fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		munmap(table, sizeof(*table));
		return 0;
	}
	head = load_relaxed(&table->head);
	*reader = (struct table_reader){
		.table = table,
		.fd = fd,
		.thread_offset = region_thread_offset(pid, load_relaxed(&table->pid)),
		/* Unless the hooks are on already, the records are an earlier recorder's. */
		.next = load_relaxed(&table->lease) ? head - MIN(head, WAIT_RECORDS) : head,
	};
	return 1;
}

bool table_reader_open(struct table_reader *reader, pid_t pid)
{
	return finder_search_link(pid, FINDER_LINK(WAIT_TABLE_NAME), table_take, reader) == 1;
}

void table_reader_close(struct table_reader *reader)
{
	if (!reader->table)
		return;
	store_relaxed(&reader->table->lease, 0);
	munmap(reader->table, sizeof(*reader->table));
	close(reader->fd);
	*reader = (struct table_reader){ 0 };
}

bool table_reader_is_alive(const struct table_reader *reader)
{
	return region_is_locked(reader->fd, SIDE_LIBRARY);
}

bool table_reader_renew(struct table_reader *reader, int64_t now)
{
	uint32_t lease = now / NS_PER_S + WAIT_LEASE_SECONDS;
	bool kept = !reader->lease || load_relaxed(&reader->table->lease);

	/* Every hook reads this word, so it is written only when it changes. */
	if (!kept || lease != reader->lease)
		store_relaxed(&reader->table->lease, lease);
	reader->lease = lease;
	return kept;
}

static bool record_makes_sense(const struct wait_record *record, int64_t now)
{
	return record->thread && record->reason < WAIT_REASON_COUNT && record->end > 0 &&
	       record->end <= now + NS_PER_S && record->length >= 0 &&
	       record->length <= record->end;
}

static bool record_copy(const struct table_reader *reader, struct wait_record *copy)
{
	const struct wait_record *record = &reader->table->records[reader->next % WAIT_RECORDS];

	if (load_acquire(&record->number) != reader->next + 1)
		return false;
	*copy = *(const volatile struct wait_record *)record;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return load_relaxed(&record->number) == reader->next + 1;
}

/*
 * Whether to wait for the next record, which is unfinished. Its thread may have been preempted
 * while writing it, for long on an overloaded machine. Or it may never finish.
 */
static bool record_is_worth_waiting_for(struct table_reader *reader, uint32_t head, int64_t now)
{
	reader->stuck_since = reader->stuck_since ?: now;
	return now - reader->stuck_since < LONGEST_PREEMPTION &&
	       head - reader->next < WAIT_RECORDS / 2;
}

void table_reader_drain(struct table_reader *reader, bool last,
			void (*visit)(void *context, const struct wait_record *record),
			void *context)
{
	uint32_t head = load_relaxed(&reader->table->head);
	int64_t now = clock_now();
	struct wait_record record;

	if (head - reader->next > WAIT_RECORDS) {
		reader->lost += head - reader->next - WAIT_RECORDS;
		reader->next = head - WAIT_RECORDS;
		reader->stuck_since = 0;
	}
	for (; reader->next != head; reader->next++, reader->stuck_since = 0) {
		bool whole = record_copy(reader, &record);
		bool unfinished =
			!whole && load_relaxed(&reader->table->head) - reader->next <= WAIT_RECORDS;

		/* What is still being written at the end comes after the recording. */
		if (unfinished && last)
			continue;
		if (unfinished && record_is_worth_waiting_for(reader, head, now))
			return;
		if (whole && record_makes_sense(&record, now))
			visit(context, &record);
		else
			reader->lost++;
	}
}

bool table_reader_slot(const struct table_reader *reader, uint32_t thread, struct wait_slot *slot)
{
	const struct wait_slot *shared = &reader->table->slots[thread % WAIT_SLOTS];
	int64_t since = load_acquire(&shared->since);

	*slot = *(const volatile struct wait_slot *)shared;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	slot->since = since;
	return since > 0 && load_relaxed(&shared->since) == since && slot->thread == thread &&
	       slot->reason < WAIT_REASON_COUNT && slot->scope < WAIT_REASON_COUNT;
}
