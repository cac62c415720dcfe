// SPDX-License-Identifier: MIT
#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's limits on a script's first line, and on scripts that interpret scripts. */
#define FIRST_LINE_SIZE 256
#define MAX_INTERPRETERS 4

static int file_check(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -errno;
	return S_ISREG(status.st_mode) && !access(path, X_OK) ? 0 : -EACCES;
}

static bool path_join(char path[PATH_MAX], const char *directory, size_t length, const char *name)
{
	if (length + 1 + strlen(name) >= PATH_MAX)
		return false;
	memcpy(path, directory, length);
	if (length)
		path[length++] = '/';
	memcpy(path + length, name, strlen(name) + 1);
	return true;
}

int program_find(const char *name, char path[PATH_MAX])
{
	const char *next = getenv("PATH") ?: "/bin:/usr/bin";
	int result = -ENOENT;

	if (strchr(name, '/'))
		return path_join(path, "", 0, name) ? file_check(path) : -ENAMETOOLONG;
	do {
		size_t length = strcspn(next, ":");
		int found = path_join(path, next, length, name) ? file_check(path) : -ENOENT;

		if (!found)
			return 0;
		if (found == -EACCES && *name && !access(path, F_OK))
			result = -EACCES;
		next += length;
	} while (*next++);
	return result;
}

/* The first object is the program itself. */
static int own_abi_read(struct dl_phdr_info *info, size_t size, void *context)
{
	struct program_abi *abi = context;
	struct stat status;

	for (const ElfW(Phdr) *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		const void *start = (const void *)(info->dlpi_addr + segment->p_vaddr);

		if (segment->p_type == PT_LOAD && !segment->p_offset) {
			abi->elf_class = ((const ElfW(Ehdr) *)start)->e_ident[EI_CLASS];
			abi->machine = ((const ElfW(Ehdr) *)start)->e_machine;
		} else if (segment->p_type == PT_INTERP && !stat(start, &status)) {
			abi->loader_device = status.st_dev;
			abi->loader_inode = status.st_ino;
		}
	}
	return 1;
}

struct program_abi program_own_abi(void)
{
	struct program_abi abi = { 0 };

	dl_iterate_phdr(own_abi_read, &abi);
	return abi;
}

static bool loader_is_foreign(int fd, const ElfW(Phdr) * segment, const struct program_abi *abi)
{
	char loader[FIRST_LINE_SIZE] = "";
	struct stat status;

	return pread(fd, loader, sizeof(loader) - 1, (off_t)segment->p_offset) <= 0 ||
	       stat(loader, &status) || status.st_dev != abi->loader_device ||
	       status.st_ino != abi->loader_inode;
}

/* A static program ignores the library, and its children may well take it. */
static bool elf_is_foreign(int fd, const ElfW(Ehdr) * header, const struct program_abi *abi)
{
	ElfW(Phdr) segment;

	if (header->e_ident[EI_CLASS] != abi->elf_class || header->e_machine != abi->machine)
		return true;
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header->e_phoff + i * sizeof(segment))) != sizeof(segment))
			break;
		if (segment.p_type == PT_INTERP)
			return loader_is_foreign(fd, &segment, abi);
	}
	return false;
}

bool program_is_foreign(const char *path, const struct program_abi *abi)
{
	union {
		ElfW(Ehdr) header;
		char line[FIRST_LINE_SIZE + 1];
	} start;

	for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
		/* Opening a device or a pipe would act on it. */
		int fd = file_check(path) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
		char *interpreter = start.line + 2;
		bool foreign;

		if (fd < 0)
			break;
		memset(&start, 0, sizeof(start));
		foreign = pread(fd, &start, FIRST_LINE_SIZE, 0) > 0 &&
			  !memcmp(start.line, ELFMAG, SELFMAG) &&
			  elf_is_foreign(fd, &start.header, abi);
		close(fd);
		if (strncmp(start.line, "#!", 2) != 0)
			return foreign;
		interpreter += strspn(interpreter, " \t");
		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		path = interpreter;
	}
	return false;
}
