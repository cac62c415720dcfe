// SPDX-License-Identifier: MIT
#include "base/elf_symbols.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_CLASS (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32)
#define MAX_SECTION_SIZE (256 << 20)
/* A file has one table for the loader, and one more until it is stripped. */
#define MAX_TABLES 2

/* Read into a new buffer, with a zero after the end. The caller frees *@bytes even on failure. */
static int bytes_read(int fd, uint64_t offset, uint64_t size, void *bytes)
{
	struct stat status;
	char *read;

	if (fstat(fd, &status) || size > MAX_SECTION_SIZE || offset > (uint64_t)status.st_size ||
	    size > status.st_size - offset)
		return -ENOEXEC;
	read = calloc(1, size + 1);
	memcpy(bytes, &read, sizeof(read));
	if (!read)
		return -ENOMEM;
	return pread(fd, read, size, (off_t)offset) == (ssize_t)size ? 0 : -ENOEXEC;
}

static int table_walk(int fd, const ElfW(Shdr) * table, const ElfW(Shdr) * strings,
		      elf_symbol_visitor *visit, void *context)
{
	ElfW(Sym) *symbols = NULL;
	char *names = NULL;
	int err = bytes_read(fd, table->sh_offset, table->sh_size, &symbols);

	err = err ?: bytes_read(fd, strings->sh_offset, strings->sh_size, &names);
	for (size_t i = 0; !err && i < table->sh_size / sizeof(*symbols); i++)
		if (symbols[i].st_name < strings->sh_size)
			visit(context, names + symbols[i].st_name,
			      symbols[i].st_shndx != SHN_UNDEF);
	free(symbols);
	free(names);
	return err;
}

int elf_symbols_walk(int fd, elf_symbol_visitor *visit, void *context)
{
	ElfW(Shdr) *sections = NULL;
	ElfW(Ehdr) header;
	int err, tables = 0;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != OWN_CLASS)
		return -ENOEXEC;
	err = bytes_read(fd, header.e_shoff, header.e_shnum * sizeof(*sections), &sections);
	for (size_t i = 0; !err && tables < MAX_TABLES && i < header.e_shnum; i++) {
		const ElfW(Shdr) *table = &sections[i];

		if (table->sh_type != SHT_DYNSYM && table->sh_type != SHT_SYMTAB)
			continue;
		tables++;
		err = table->sh_link < header.e_shnum ?
			      table_walk(fd, table, &sections[table->sh_link], visit, context) :
			      -ENOEXEC;
	}
	free(sections);
	return err;
}
