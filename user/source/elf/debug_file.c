// SPDX-License-Identifier: MIT
#include "source/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_BUILD_ID 64

struct search {
	struct symbols *debug;
	const void *id;
	ssize_t id_size;
	const char *link;
	GElf_Word checksum;
};

static uint32_t file_checksum(int fd)
{
	unsigned char buffer[16384];
	uint32_t checksum = 0;
	ssize_t length;

	for (off_t at = 0; (length = pread(fd, buffer, sizeof(buffer), at)) > 0; at += length)
		checksum = crc32(checksum, buffer, length);
	return checksum;
}

/* The checksum takes reading the whole file, so it is used only if there is no build id. */
static bool search_fits(const struct search *search)
{
	const void *id;

	if (search->id_size <= 0)
		return file_checksum(search->debug->fd) == search->checksum;
	return dwelf_elf_gnu_build_id(search->debug->elf, &id) == search->id_size &&
	       !memcmp(id, search->id, search->id_size);
}

static __attribute__((format(printf, 2, 3))) bool search_try(const struct search *search,
							     const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (symbols_open(search->debug, symbols_open_file(path)))
		return false;
	if (search_fits(search))
		return true;
	symbols_close(search->debug);
	return false;
}

static bool search_by_id(const struct search *search, const char *root)
{
	char digits[2 * MAX_BUILD_ID + 1];

	if (search->id_size < 2 || search->id_size > MAX_BUILD_ID)
		return false;
	for (ssize_t i = 0; i < search->id_size; i++)
		sprintf(digits + 2 * i, "%02x", ((const uint8_t *)search->id)[i]);
	return search_try(search, "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", root, digits,
			  digits + 2);
}

static bool search_by_link(const struct search *search, const char *root, const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL, *link = search->link;
	int length = slash ? (int)(slash - path) : 0;

	if (!slash || !link || strchr(link, '/'))
		return false;
	/* The link may name the binary itself, whose build id would match too. */
	return (strcmp(slash + 1, link) != 0 &&
		search_try(search, "%s%.*s/%s", root, length, path, link)) ||
	       search_try(search, "%s%.*s/.debug/%s", root, length, path, link) ||
	       search_try(search, "%s" DEBUG_DIRECTORY "%.*s/%s", root, length, path, link);
}

int debug_file_open(struct symbols *debug, const struct symbols *binary, const char *root,
		    const char *path)
{
	struct search search = { .debug = debug };

	search.id_size = dwelf_elf_gnu_build_id(binary->elf, &search.id);
	search.link = dwelf_elf_gnu_debuglink(binary->elf, &search.checksum);
	if (root && (search_by_id(&search, root) || search_by_link(&search, root, path)))
		return 0;
	return search_by_id(&search, "") || search_by_link(&search, "", path) ? 0 : -ENOENT;
}
