// SPDX-License-Identifier: MIT
#include "source/stacks/unwind_tables.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "source/elf/function_bounds.h"
#include "source/stacks/arm_rule.h"
#include "source/stacks/dwarf_rule.h"

#ifdef __arm__
#define IS_ARM true
#else
#define IS_ARM false
#endif

/* The segment that has .eh_frame is read whole, which is worth it only up to this size. */
#define MAX_SEGMENT_SIZE (256 << 20)
#define ARM_CANNOT_UNWIND 1
#define ARM_TABLE_WORDS 8
#define ARM_PROLOGUE_SIZE 96
/* Without a symbol, a function's start is looked for this far back. */
#define ARM_SEARCH_SIZE 8192

struct arm_entry {
	uint32_t function, instructions; /* the first, and perhaps the second, is a 31-bit offset */
};

static bool image_fill(const struct unwind_tables *tables, uint64_t offset, uint64_t size)
{
	return offset <= tables->segments.size && size <= tables->segments.size - offset &&
	       pread(tables->segments.fd, tables->image + offset, size, (off_t)offset) ==
		       (ssize_t)size;
}

static void segments_open(struct unwind_tables *tables)
{
	struct symbols *segments = &tables->segments;
	struct stat status;
	ElfW(Ehdr) * header;
	void *image;

	if (fstat(segments->fd, &status) || (uint64_t)status.st_size > SIZE_MAX / 2)
		return;
	segments->size = status.st_size;
	image = mmap(NULL, segments->size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (image == MAP_FAILED)
		return;
	tables->image = image;
	header = image;
	if (!image_fill(tables, 0, sizeof(*header)) || header->e_phnum > SYMBOLS_MAX_SEGMENTS ||
	    header->e_phoff < sizeof(*header) ||
	    header->e_ident[EI_CLASS] != (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32) ||
	    !image_fill(tables, header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr))))
		return;
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	elf_version(EV_CURRENT);
	segments->elf = elf_memory(image, segments->size);
}

static Dwarf_CFI *frames_from_segments(const struct unwind_tables *tables)
{
	const ElfW(Ehdr) *header = (const void *)tables->image;
	GElf_Phdr index, segment;

	if (!symbols_segment(&tables->segments, PT_GNU_EH_FRAME, &index))
		return NULL;
	for (int i = 0; gelf_getphdr(tables->segments.elf, i, &segment); i++) {
		/* The headers in the image were edited, so they must not be read again. */
		uint64_t from = MAX(segment.p_offset,
				    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)));

		if (segment.p_type == PT_LOAD &&
		    index.p_vaddr - segment.p_vaddr < segment.p_filesz &&
		    segment.p_filesz <= MAX_SEGMENT_SIZE &&
		    image_fill(tables, from, segment.p_offset + segment.p_filesz - from))
			return dwarf_getcfi_elf(tables->segments.elf);
	}
	return NULL;
}

static bool has_section(Elf *elf, const char *wanted)
{
	size_t names;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name =
			gelf_getshdr(section, &header) && !elf_getshdrstrndx(elf, &names) ?
				elf_strptr(elf, names, header.sh_name) :
				NULL;

		if (name && !strcmp(name, wanted))
			return true;
	}
	return false;
}

void unwind_tables_open(struct unwind_tables *tables, int fd, Elf *file, Elf *debug)
{
	*tables = (struct unwind_tables){ .segments.fd = fd, .file = file, .debug = debug };
	if (fd >= 0)
		segments_open(tables);
	if (!tables->segments.elf)
		return;
	/* Without that section, libdw would read the whole file. */
	if (has_section(file, ".eh_frame"))
		tables->frames = dwarf_getcfi_elf(file);
	tables->frames = tables->frames ?: frames_from_segments(tables);
	if (IS_ARM)
		symbols_segment(&tables->segments, PT_ARM_EXIDX, &tables->arm_index);
}

void unwind_tables_close(struct unwind_tables *tables)
{
	dwarf_cfi_end(tables->frames);
	dwarf_end(tables->dwarf);
	elf_end(tables->segments.elf);
	if (tables->image)
		munmap(tables->image, tables->segments.size);
	if (tables->segments.fd >= 0)
		close(tables->segments.fd);
}

uint64_t unwind_tables_address(const struct unwind_tables *tables, uint64_t offset)
{
	return symbols_address(&tables->segments, offset);
}

bool unwind_tables_read(const struct unwind_tables *tables, uint64_t address, void *to, size_t size)
{
	return symbols_read(&tables->segments, address, to, size);
}

uint64_t unwind_tables_function(struct unwind_tables *tables, uint64_t address)
{
	int64_t offset = symbols_offset(&tables->segments, address, PF_X);
	struct function function;
	size_t i;

	for (i = 0; i < MIN(tables->function_count, UNWIND_TABLES_FUNCTIONS); i++)
		if (address - tables->functions[i].start < tables->functions[i].size)
			return tables->functions[i].start;
	if (offset < 0 || !function_bounds_find(&tables->segments, offset, &function))
		return 0;
	i = tables->function_count++ % UNWIND_TABLES_FUNCTIONS;
	tables->functions[i].start = address - (offset - function.offset);
	tables->functions[i].size = function.size;
	return tables->functions[i].start;
}

/*
 * .debug_frame is opened only when it is needed, since libdw then reads all of the file's DWARF,
 * which may be hundreds of megabytes.
 */
static Dwarf_CFI *debug_frames_get(struct unwind_tables *tables)
{
	Elf *elf;

	if (!tables->has_tried_dwarf) {
		elf = has_section(tables->file, ".debug_frame")	 ? tables->file :
		      has_section(tables->debug, ".debug_frame") ? tables->debug :
								   NULL;
		tables->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
		tables->has_tried_dwarf = true;
	}
	return tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
}

static uint32_t arm_offset_target(uint64_t place, uint32_t offset)
{
	return (uint32_t)place + (uint32_t)((int32_t)(offset << 1) >> 1);
}

/* The address of the last entry that starts at or before @address, or zero. */
static uint64_t arm_entry_find(const struct unwind_tables *tables, uint64_t address,
			       struct arm_entry *found)
{
	uint64_t low = 0, high = tables->arm_index.p_filesz / sizeof(*found), place = 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t at = tables->arm_index.p_vaddr + middle * sizeof(*found);
		struct arm_entry entry;

		if (!unwind_tables_read(tables, at, &entry, sizeof(entry)))
			return 0;
		if ((arm_offset_target(at, entry.function) & ~1U) > address) {
			high = middle;
		} else {
			*found = entry;
			place = at;
			low = middle + 1;
		}
	}
	return place;
}

static bool arm_table_rule(const struct unwind_tables *tables, uint64_t address,
			   struct frame_rule *rule)
{
	struct arm_entry entry = { 0 };
	uint64_t place = arm_entry_find(tables, address, &entry);
	uint32_t words[ARM_TABLE_WORDS];

	if (!place || entry.instructions == ARM_CANNOT_UNWIND)
		return false;
	if (entry.instructions >> 31)
		return arm_rule_from_table(&entry.instructions, 1, true, rule);
	return unwind_tables_read(tables, arm_offset_target(place + 4, entry.instructions), words,
				  sizeof(words)) &&
	       arm_rule_from_table(words, ARM_TABLE_WORDS, false, rule);
}

/*
 * The table does not show where a function starts, since the linker merges equal entries. Without a
 * symbol, the start is taken to be the nearest instruction that pushes the return address.
 */
static struct frame_rule arm_rule(const struct unwind_tables *tables,
				  struct code_position *position)
{
	uint64_t end = (position->address + 1) & (position->is_thumb ? ~1ULL : ~3ULL);
	struct frame_rule rule = { 0 };
	uint8_t code[ARM_SEARCH_SIZE];
	size_t size = sizeof(code);
	ptrdiff_t start = -1;

	if (!position->function) {
		while (size && !unwind_tables_read(tables, end - size, code, size))
			size = size / 8 * 4;
		start = arm_rule_find_prologue(code, size, position->is_thumb);
	}
	if (start >= 0)
		position->function = end - size + start;
	if (arm_table_rule(tables, position->address, &rule) || !position->function)
		return rule;
	size = MIN(end - position->function, ARM_PROLOGUE_SIZE);
	if (!unwind_tables_read(tables, position->function, code, size))
		return rule;
	return arm_rule_from_prologue(code, size, position->is_thumb);
}

struct frame_rule unwind_tables_rule(struct unwind_tables *tables, struct code_position *position)
{
	struct frame_rule rule = { 0 };

	if (dwarf_rule_find(tables->frames, position->address, &rule) ||
	    dwarf_rule_find(debug_frames_get(tables), position->address, &rule) || !IS_ARM)
		return rule;
	return arm_rule(tables, position);
}
