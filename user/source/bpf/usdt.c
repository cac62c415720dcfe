// SPDX-License-Identifier: MIT
#include "source/bpf/usdt.h"

#include <string.h>

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

/* @base is where .stapsdt.base is now, which differs from the note's if the file was prelinked. */
static bool usdt_parse(const struct symbols *symbols, const char *note, size_t size, uint64_t base,
		       struct usdt *usdt)
{
	const char **strings[] = { &usdt->provider, &usdt->name, &usdt->arguments };
	struct {
		uint64_t site, base, semaphore;
	} head;
	int64_t offset, semaphore = 0;
	size_t at = sizeof(head);

	for (int i = 0; i < 3; i++) {
		if (at >= size || !memchr(note + at, '\0', size - at))
			return false;
		*strings[i] = note + at;
		at += strlen(note + at) + 1;
	}
	memcpy(&head, note, sizeof(head));
	base = base ? base - head.base : 0;
	offset = symbols_offset(symbols, head.site + base, PF_X);
	if (head.semaphore)
		semaphore = symbols_offset(symbols, head.semaphore + base, PF_W);
	usdt->offset = offset;
	usdt->semaphore = semaphore;
	return offset >= 0 && semaphore >= 0;
}

int usdt_walk(const struct symbols *symbols, int (*visit)(void *context, const struct usdt *usdt),
	      void *context)
{
	GElf_Shdr header;
	uint64_t base = section_find(symbols->elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *data = elf_getdata(section_find(symbols->elf, ".note.stapsdt", &header), NULL);
	size_t at = 0, owner, body;
	struct usdt usdt;
	GElf_Nhdr note;
	int result = 0;

	while (!result && (at = gelf_getnote(data, at, &note, &owner, &body))) {
		const char *bytes = data->d_buf;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) &&
		    usdt_parse(symbols, bytes + body, note.n_descsz, base, &usdt))
			result = visit(context, &usdt);
	}
	return result;
}

unsigned int usdt_argument_count(const struct usdt *usdt)
{
	unsigned int count = 0;

	for (const char *at = usdt->arguments; (at = strchr(at, '@')); at++)
		count++;
	return count;
}
