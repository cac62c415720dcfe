// SPDX-License-Identifier: MIT
#include "source/bpf/probe_listing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/elf/demangle.h"
#include "source/bpf/locate.h"
#include "source/elf/mapping.h"
#include "source/bpf/usdt.h"

struct entry_list {
	struct probe_listing_entry *entries;
	size_t count, capacity;
};

struct process_listing {
	const struct probe_listing_reader *reader;
	char previous[PATH_MAX];
};

/* Takes over @name. */
static int probe_listing_add(struct entry_list *list, char *name, struct probe_listing_entry entry)
{
	if (!name || array_reserve(list->entries, list->capacity, list->count + 1)) {
		free(name);
		return -ENOMEM;
	}
	entry.name = name;
	list->entries[list->count++] = entry;
	return 0;
}

static int function_add(void *list, const struct function *function)
{
	struct probe_listing_entry entry = { .arguments = -1, .indirect = function->indirect };
	char *name;

	if (strstr(function->name, ".cold"))
		return 0;
	name = strchr(function->name, '.') ? NULL : demangle(function->name);
	entry.symbol = name ? function->name : NULL;
	return probe_listing_add(list, name ?: strdup(function->name), entry);
}

static int usdt_add(void *list, const struct usdt *usdt)
{
	char *name;

	if (asprintf(&name, "usdt:%s:%s", usdt->provider, usdt->name) < 0)
		return -ENOMEM;
	return probe_listing_add(
		list, name,
		(struct probe_listing_entry){ .arguments = (int)usdt_argument_count(usdt) });
}

static int by_name(const void *left, const void *right)
{
	const struct probe_listing_entry *a = left, *b = right;

	return strcmp(a->name, b->name) ?: b->indirect - a->indirect;
}

static int probe_listing_read(int fd, const char *file, const struct probe_listing_reader *reader)
{
	struct entry_list list = { 0 };
	struct symbols symbols;
	int err = symbols_open(&symbols, fd);

	if (err)
		return err;
	err = symbols_walk(&symbols, function_add, &list) ?: usdt_walk(&symbols, usdt_add, &list);
	if (list.count)
		qsort(list.entries, list.count, sizeof(*list.entries), by_name);
	for (size_t i = 0; !err && i < list.count; i++) {
		struct probe_listing_entry *entry = &list.entries[i];

		entry->file = file;
		if (!entry->indirect && (!i || strcmp(entry[-1].name, entry->name) != 0))
			reader->see(reader->context, entry);
	}
	while (list.count)
		free((char *)list.entries[--list.count].name);
	free(list.entries);
	symbols_close(&symbols);
	return err;
}

int probe_listing_read_file(const char *name, const struct probe_listing_reader *reader,
			    struct error *error)
{
	int err = probe_listing_read(locate_file(name, NULL), name, reader);

	return err ? error_set(error, err, "%s: %s", name, symbols_cause(err)) : 0;
}

/* Code that a process has made for itself is mapped too, and is no ELF file. */
static int mapping_read(void *context, const struct mapping *mapping)
{
	struct process_listing *listing = context;

	if (!strcmp(listing->previous, mapping->name))
		return 0;
	memcpy(listing->previous, mapping->name, sizeof(listing->previous));
	return probe_listing_read(mapping_open(mapping), mapping->name, listing->reader) ==
			       -ENOMEM ?
		       -ENOMEM :
		       0;
}

int probe_listing_read_process(pid_t pid, const struct probe_listing_reader *reader,
			       struct error *error)
{
	int err = mapping_walk(pid, mapping_read, &(struct process_listing){ .reader = reader });

	if (err)
		return error_set(error, err, "cannot look into process %d: %s%s", pid,
				 strerror(-err), err == -EACCES ? "; use sudo" : "");
	return 0;
}
