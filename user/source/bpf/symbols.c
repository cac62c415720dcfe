// SPDX-License-Identifier: MIT
#include "source/bpf/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

int symbols_open(struct symbols *symbols, const char *path)
{
	symbols->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (symbols->fd < 0)
		return -errno;
	elf_version(EV_CURRENT);
	/* Not mapped: the file's owner could cut it short under us. */
	symbols->elf = elf_begin(symbols->fd, ELF_C_READ, NULL);
	if (symbols->elf && gelf_getclass(symbols->elf) == ELFCLASS64)
		return 0;
	symbols_close(symbols);
	return -ENOEXEC;
}

void symbols_close(struct symbols *symbols)
{
	elf_end(symbols->elf);
	close(symbols->fd);
}

static int64_t file_offset(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return (int64_t)((address - segment.p_vaddr + segment.p_offset) &
					 INT64_MAX);
	return -ENOENT;
}

int64_t symbols_find(const struct symbols *symbols, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols->elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			const char *found =
				elf_strptr(symbols->elf, header.sh_link, symbol.st_name);

			if (found && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    symbol.st_shndx != SHN_UNDEF && !strcmp(found, name))
				return file_offset(symbols->elf, symbol.st_value);
		}
	}
	return -ENOENT;
}
