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

/* A library may be replaced by one of the same size, which nothing cheap shows. */
#define LONGEST_TRUST (5 * NS_PER_S)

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

/* The ranges that are being read, and those from before, whose binaries they take over. */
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

static uint64_t shape_read(pid_t pid)
{
	int fd = proc_open(pid, "statm");
	unsigned long size, resident, shared, text, library, data;
	char line[128] = "";

	if (fd < 0)
		return 0;
	if (read(fd, line, sizeof(line) - 1) < 0)
		*line = '\0';
	close(fd);
	if (sscanf(line, "%lu %lu %lu %lu %lu %lu", &size, &resident, &shared, &text, &library,
		   &data) != 6)
		return 0;
	/* Without the data, which changes with every large allocation. */
	return hash_mix(size - data, text);
}

/* The last stacks of a process that has ended are unwound with what it had. */
void address_space_update(struct address_space *space, int64_t now)
{
	struct update update = { space, space->ranges, space->count };
	struct address_space before = *space;

	space->shape = shape_read(space->pid);
	if (space->read_at && space->shape == before.shape && now - space->read_at < LONGEST_TRUST)
		return;
	space->read_at = now;
	space->ranges = NULL;
	space->count = space->capacity = 0;
	if (!mapping_walk_with_vdso(space->pid, range_add, &update) && space->count) {
		ranges_release(before.ranges, before.count);
		return;
	}
	ranges_release(space->ranges, space->count);
	space->ranges = before.ranges;
	space->count = before.count;
	space->capacity = before.capacity;
}

/* The kernel gives every process of one kind the same, so ours stands in for it. */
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

struct located_site address_space_find(struct address_space *space, uintptr_t address,
				       bool is_return)
{
	struct code_range *range = space->count ? bsearch(&address, space->ranges, space->count,
							  sizeof(*range), by_address) :
						  NULL;
	struct python_runtime python;

	/* A compiler at run time maps its code from a file that it has deleted, or from a memfd. */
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

void binaries_tidy(struct binaries *binaries)
{
	struct shared_binary *shared;

	/* A removal may move another into its slot. Those that this misses go the next time. */
	for (size_t position = 0; (shared = table_next(&binaries->files, &position));) {
		if (shared->users) {
			binary_tidy(shared->binary);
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
