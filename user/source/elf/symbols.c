// SPDX-License-Identifier: MIT
#include "source/elf/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__aarch64__)
#define MACHINE EM_AARCH64
#elif defined(__arm__)
#define MACHINE EM_ARM
#else
#define MACHINE EM_X86_64
#endif

int symbols_open_file(const char *path)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? -errno : fd;
}

static bool symbols_hold(const struct symbols *symbols, uint64_t offset, uint64_t size)
{
	return offset <= symbols->size && size <= symbols->size - offset;
}

/* libelf takes a file that has lost its section headers for one that never had any. */
static int symbols_check(const struct symbols *symbols)
{
	char magic[SELFMAG];
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (pread(symbols->fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	if (!gelf_getehdr(symbols->elf, &header))
		return -EBADMSG;
	if (header.e_ident[EI_CLASS] != (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32) ||
	    header.e_machine != MACHINE || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return -ELIBBAD;
	if (header.e_phnum > SYMBOLS_MAX_SEGMENTS ||
	    !symbols_hold(symbols, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr))))
		return -EBADMSG;
	for (int i = 0; i < header.e_phnum; i++)
		if (!gelf_getphdr(symbols->elf, i, &segment) ||
		    (segment.p_type == PT_LOAD && segment.p_filesz &&
		     !symbols_hold(symbols, segment.p_offset, segment.p_filesz)))
			return -EBADMSG;
	return 0;
}

int symbols_open(struct symbols *symbols, int fd)
{
	struct stat status = { 0 };
	int err;

	if (fd < 0)
		return fd;
	fstat(fd, &status);
	elf_version(EV_CURRENT);
	/* The file is read and not mapped, since a mapping would crash us if it were truncated. */
	*symbols = (struct symbols){ fd, elf_begin(fd, ELF_C_READ, NULL), status.st_size };
	err = symbols_check(symbols);
	if (err)
		symbols_close(symbols);
	return err;
}

int symbols_keep_file(struct symbols *symbols)
{
	elf_end(symbols->elf);
	return symbols->fd;
}

void symbols_close(struct symbols *symbols)
{
	close(symbols_keep_file(symbols));
}

const char *symbols_cause(int err)
{
	if (err == -ENOEXEC)
		return "it is not an ELF file; name the program or library that holds the code";
	if (err == -EBADMSG)
		return "it is cut short or damaged; copy it again";
	if (err == -ELIBBAD)
		return "it is not a 64-bit program or shared library for this machine";
	return strerror(-err);
}

bool symbols_segment(const struct symbols *symbols, uint32_t type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(symbols->elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	*segment = (GElf_Phdr){ 0 };
	return false;
}

int64_t symbols_offset(const struct symbols *symbols, uint64_t address, uint32_t flags)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & flags &&
		    address - segment.p_vaddr < segment.p_filesz)
			return (int64_t)(address - segment.p_vaddr + segment.p_offset);
	return -ENOENT;
}

uint64_t symbols_address(const struct symbols *symbols, uint64_t offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset - segment.p_offset < segment.p_filesz)
			return offset - segment.p_offset + segment.p_vaddr;
	return 0;
}

bool symbols_read(const struct symbols *symbols, uint64_t address, void *to, size_t size)
{
	int64_t offset = symbols_offset(symbols, address, PF_R | PF_X);

	return offset >= 0 && pread(symbols->fd, to, size, offset) == (ssize_t)size;
}

int symbols_walk_all(const struct symbols *symbols,
		     int (*visit)(void *context, const char *name, const GElf_Sym *symbol),
		     void *context)
{
	int result = 0;

	for (Elf_Scn *section = NULL; !result && (section = elf_nextscn(symbols->elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; !result && gelf_getsym(data, i, &symbol); i++) {
			const char *name =
				symbol.st_shndx == SHN_UNDEF ?
					NULL :
					elf_strptr(symbols->elf, header.sh_link, symbol.st_name);

			if (name && *name)
				result = visit(context, name, &symbol);
		}
	}
	return result;
}

struct function_walk {
	const struct symbols *symbols;
	int (*visit)(void *context, const struct function *function);
	void *context;
};

static int function_visit(void *context, const char *name, const GElf_Sym *symbol)
{
	const struct function_walk *walk = context;
	int type = GELF_ST_TYPE(symbol->st_info);
	int64_t offset;

	if (type != STT_FUNC && type != STT_GNU_IFUNC)
		return 0;
	offset = symbols_offset(walk->symbols, symbol->st_value, PF_X);
	if (offset < 0)
		return 0;
	return walk->visit(walk->context, &(struct function){ name, offset, symbol->st_size,
							      type == STT_GNU_IFUNC });
}

int symbols_walk(const struct symbols *symbols,
		 int (*visit)(void *context, const struct function *function), void *context)
{
	return symbols_walk_all(symbols, function_visit,
				&(struct function_walk){ symbols, visit, context });
}

static int function_take_if_named(void *context, const struct function *function)
{
	struct function *wanted = context;

	if (function->indirect || strcmp(function->name, wanted->name) != 0)
		return 0;
	*wanted = *function;
	return 1;
}

bool symbols_function(const struct symbols *symbols, const char *name, struct function *function)
{
	struct function wanted = { .name = name };

	if (!symbols_walk(symbols, function_take_if_named, &wanted))
		return false;
	*function = wanted;
	return true;
}

int64_t symbols_find(const struct symbols *symbols, const char *name)
{
	struct function function;

	return symbols_function(symbols, name, &function) ? (int64_t)function.offset : -ENOENT;
}

const char *symbols_dynamic(const struct symbols *symbols, int64_t tag, const char *pattern)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols->elf, section));) {
		GElf_Shdr header;
		GElf_Dyn entry;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
			const char *text =
				entry.d_tag != tag ?
					NULL :
					elf_strptr(symbols->elf, header.sh_link, entry.d_un.d_val);

			if (text && !fnmatch(pattern, text, 0))
				return text;
		}
	}
	return NULL;
}
