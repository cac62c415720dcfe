// SPDX-License-Identifier: MIT
#include "source/stacks/address_space.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"
#include "base/util.h"
#include "source/elf/mapping.h"

/*
 * Mappings are read again after this long in any case, since the fingerprint does not change if a
 * library is replaced by one of the same size.
 */
#define LONGEST_CACHE_TIME (5 * NS_PER_S)

struct shared_binary {
	uint64_t key;
	struct binary *binary;
	size_t users;
};

struct code_range {
	uintptr_t start, end;
	uint64_t bias;
	char *name;
	bool is_deleted, is_generated;
	struct shared_binary *shared; /* NULL until it is needed */
};

/* While the mappings are read again: the earlier ranges, whose binaries the new ones take over. */
struct update {
	struct address_space *space;
	struct code_range *before;
	size_t before_count, next;
};

static void ranges_release(struct code_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (ranges[i].shared)
			ranges[i].shared->users--;
		free(ranges[i].name);
	}
	free(ranges);
}

static int range_add(void *context, const struct mapping *mapping)
{
	struct update *update = context;
	struct address_space *space = update->space;
	struct code_range range = { mapping->start, mapping->end, mapping->bias,
				    strdup(mapping->name), mapping->is_deleted };
	const struct code_range *old;

	range.is_generated = mapping->is_deleted && mapping->is_shared;
	if (!range.name || array_reserve(space->ranges, space->capacity, space->count + 1)) {
		free(range.name);
		return -ENOMEM;
	}
	while (update->next < update->before_count &&
	       update->before[update->next].start < range.start)
		update->next++;
	old = update->next < update->before_count ? &update->before[update->next] : NULL;
	if (old && old->shared && old->start == range.start && old->bias == range.bias &&
	    old->end == range.end && !strcmp(old->name, range.name)) {
		range.shared = old->shared;
		range.shared->users++;
	}
	space->thread = mapping->thread;
	space->ranges[space->count++] = range;
	return 0;
}

/* Continue @hash over the line of /proc/PID/status that starts with @name. */
static uint64_t status_hash(uint64_t hash, const char *status, const char *name)
{
	const char *line = strstr(status, name);

	return hash && line ? hash_mix(hash, strtoull(line + strlen(name), NULL, 10)) : 0;
}

static ssize_t file_read(pid_t thread, const char *name, void *to, size_t size)
{
	int fd = proc_open(thread, name);
	ssize_t length = fd < 0 ? -1 : read(fd, to, size);

	if (fd >= 0)
		close(fd);
	return length;
}

/*
 * A number that changes when the process maps or unmaps code, or calls exec(). It is zero once the
 * thread has begun to exit. Reading it takes a hundredth of the time that the mappings of a large
 * program take, and unlike the sizes in statm it does not change as the heap grows.
 */
static uint64_t fingerprint_read(pid_t thread)
{
	unsigned long auxiliary[64] = { 0 };
	char status[4096] = "";
	uint64_t hash = 1;

	file_read(thread, "auxv", auxiliary, sizeof(auxiliary));
	file_read(thread, "status", status, sizeof(status) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(auxiliary); i++)
		hash = hash_mix(hash, auxiliary[i]);
	return status_hash(status_hash(hash, status, "\nVmExe:"), status, "\nVmLib:");
}

/*
 * The list of a process that exits meanwhile ends early, without an error. The earlier list is then
 * kept, so that the last samples can still be unwound.
 */
bool address_space_update(struct address_space *space, int64_t now)
{
	struct update update = { space, space->ranges, space->count };
	struct address_space before = *space;

	space->fingerprint = fingerprint_read(space->thread ?: space->pid);
	if (space->fingerprint && space->fingerprint == before.fingerprint &&
	    now - space->read_at < LONGEST_CACHE_TIME)
		return false;
	space->read_at = now;
	space->ranges = NULL;
	space->count = space->capacity = 0;
	if (!mapping_walk_with_vdso(space->pid, range_add, &update) && space->count &&
	    fingerprint_read(space->thread)) {
		ranges_release(before.ranges, before.count);
		return true;
	}
	ranges_release(space->ranges, space->count);
	space->ranges = before.ranges;
	space->count = before.count;
	space->capacity = before.capacity;
	return false;
}

/* The vDSO is the same in every process of one word size, so a copy of ours stands in for it. */
static int vdso_open(size_t size)
{
	const void *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = ours ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, ours, size) <= 0) {
		close(fd);
		return -EIO;
	}
	return fd;
}

static int range_open(const struct address_space *space, const struct code_range *range)
{
	struct mapping mapping = { .pid = space->pid,
				   .thread = space->thread,
				   .start = range->start,
				   .end = range->end,
				   .is_deleted = range->is_deleted };

	if (*range->name != '/')
		return vdso_open(range->end - range->start);
	snprintf(mapping.name, sizeof(mapping.name), "%s", range->name);
	return mapping_open(&mapping);
}

static struct shared_binary *range_load(const struct address_space *space,
					const struct code_range *range)
{
	struct table *files = &space->binaries->files;
	uint64_t key = hash_text(1, range->name);
	int fd = range_open(space, range);
	struct shared_binary *shared;
	struct stat status;
	char root[32];

	if (fd >= 0 && *range->name == '/' && !fstat(fd, &status))
		key = hash_mix(hash_mix(hash_mix(key, status.st_dev), status.st_ino),
			       status.st_mtime);
	shared = table_get(files, key);
	if (shared) {
		if (fd >= 0)
			close(fd);
		return shared;
	}
	snprintf(root, sizeof(root), "/proc/%d/root", space->thread);
	shared = calloc(1, sizeof(*shared));
	if (shared)
		*shared = (struct shared_binary){ key, binary_new(fd, root, range->name) };
	else if (fd >= 0)
		close(fd);
	if (shared && shared->binary && !table_put(files, key, shared))
		return shared;
	binary_free(shared ? shared->binary : NULL);
	free(shared);
	return NULL;
}

static int by_address(const void *address, const void *item)
{
	const struct code_range *range = item;

	return *(const uintptr_t *)address < range->start ?
		       -1 :
		       *(const uintptr_t *)address >= range->end;
}

/* A search of a stack tries each of its words, and most are nowhere near any code. */
static struct code_range *range_find(const struct address_space *space, uintptr_t address)
{
	if (!space->count || address < space->ranges[0].start ||
	    address >= space->ranges[space->count - 1].end)
		return NULL;
	return bsearch(&address, space->ranges, space->count, sizeof(*space->ranges), by_address);
}

struct located_site address_space_find(struct address_space *space, uintptr_t address,
				       bool is_return)
{
	struct code_range *range = range_find(space, address);
	struct python_runtime python;

	/* A JIT compiler maps its code from a memfd, or from a file that it has deleted. */
	if (range && range->is_generated)
		return (struct located_site){ 0 };
	if (range && !range->shared && (range->shared = range_load(space, range))) {
		range->shared->users++;
		python = binary_python(range->shared->binary, address - range->bias, address);
		space->python = python.size ? python : space->python;
	}
	if (!range || !range->shared)
		return (struct located_site){ 0 };
	return (struct located_site){ range->shared->binary,
				      binary_site(range->shared->binary, address - range->bias,
						  is_return) };
}

void address_space_find_python(struct address_space *space)
{
	for (size_t i = 0; i < space->count; i++)
		if (!space->ranges[i].shared && strstr(basename(space->ranges[i].name), "python3"))
			address_space_find(space, space->ranges[i].start, false);
}

bool address_space_has(const struct address_space *space, const char *part)
{
	for (size_t i = 0; i < space->count; i++)
		if (strstr(space->ranges[i].name, part))
			return true;
	return false;
}

void address_space_release(struct address_space *space)
{
	ranges_release(space->ranges, space->count);
}

void binaries_trim(struct binaries *binaries)
{
	struct shared_binary *shared;

	/* A removal may move another entry to a slot already passed. The next call finds it. */
	for (size_t position = 0; (shared = table_next(&binaries->files, &position));) {
		if (shared->users) {
			binary_trim(shared->binary);
			continue;
		}
		binary_free(shared->binary);
		free(table_remove(&binaries->files, shared->key));
	}
}

void binaries_release(struct binaries *binaries)
{
	struct shared_binary *shared;

	table_for_each(&binaries->files, shared)
		binary_free(shared->binary);
	table_free_all(&binaries->files);
}
