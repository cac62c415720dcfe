// SPDX-License-Identifier: MIT
#include "source/bpf/exits.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/elf/function_bounds.h"
#include "uapi/user_probes.h"

#define MAX_FUNCTION (1 << 20)
#define MAX_PARTS 16
#define UNKNOWN_TARGET (1ULL << 63)

/* @at is an offset from the function's start, as are the jumps' targets below. */
static bool exits_add(struct exits *exits, const struct function *function, uint64_t at)
{
	/*
	 * A return at offset zero would share its instruction with the entry probe, and two probes
	 * on one instruction fire in no known order.
	 */
	if (!at || exits->count == EXITS_MAX)
		return false;
	exits->offsets[exits->count++] = function->offset + at;
	return true;
}

static void exits_note_jump(struct exits *exits, const struct function *function, uint64_t target)
{
	if (!target)
		exits->flags |= PROBE_LOOPS;
	if (target < function->size)
		return;
	exits->flags |= PROBE_ESCAPES;
	if (target == UNKNOWN_TARGET || exits->jump_count == EXITS_MAX)
		exits->jumps_elsewhere = true;
	else
		exits->jumps[exits->jump_count++] = function->offset + target;
}

#ifdef __aarch64__

static uint64_t branch_target(uint64_t at, uint32_t word, int shift, int bits)
{
	return at + 4 * (int64_t)((int32_t)(word << (32 - shift - bits)) >> (32 - bits));
}

static bool exits_decode(struct exits *exits, const struct function *function, const uint8_t *code)
{
	for (uint64_t at = 0; at + 4 <= function->size; at += 4) {
		uint32_t word;

		memcpy(&word, code + at, sizeof(word));
		if (word == 0xd65f03c0) { /* ret */
			if (!exits_add(exits, function, at))
				return false;
		} else if ((word & 0xfe200000) == 0xd6000000) { /* br, retaa and the like */
			exits_note_jump(exits, function, UNKNOWN_TARGET);
		} else if ((word & 0xfc000000) == 0x14000000) { /* b */
			exits_note_jump(exits, function, branch_target(at, word, 0, 26));
		} else if ((word & 0xff000000) == 0x54000000 || /* b.cond */
			   (word & 0x7e000000) == 0x34000000) { /* cbz, cbnz */
			exits_note_jump(exits, function, branch_target(at, word, 5, 19));
		} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
			exits_note_jump(exits, function, branch_target(at, word, 5, 14));
		}
	}
	return true;
}

void exits_unload_disassembler(void)
{
}

#else

#include <capstone/capstone.h>

#ifdef STATIC_COMMAND

/* A static program can safely load only the glibc that it was built with. */
#define capstone(function) function
#define capstone_load() true

void exits_unload_disassembler(void)
{
}

#else

#include <dlfcn.h>

#define QUOTE(number) #number
#define CAPSTONE(major) "libcapstone.so." QUOTE(major)
#define capstone(function) ((__typeof__(function) *)dlsym(library, #function))

/* Loaded only when needed: its tables would otherwise double the memory of every command. */
static void *library;

static bool capstone_load(void)
{
	library = library ?: dlopen(CAPSTONE(CS_API_MAJOR), RTLD_LAZY);
	return library;
}

void exits_unload_disassembler(void)
{
	if (library)
		dlclose(library);
	library = NULL;
}

#endif

static bool instruction_take(struct exits *exits, const struct function *function,
			     const cs_insn *instruction)
{
	const cs_detail *detail = instruction->detail;

	if (instruction->id == X86_INS_RET)
		return exits_add(exits, function, instruction->address);
	if (!memchr(detail->groups, CS_GRP_JUMP, detail->groups_count))
		return true;
	exits_note_jump(exits, function,
			detail->x86.operands[0].type == X86_OP_IMM ?
				(uint64_t)detail->x86.operands[0].imm :
				UNKNOWN_TARGET);
	return true;
}

/* Only code that decodes to its very end is trusted: a probe inside an instruction corrupts it. */
static bool exits_decode(struct exits *exits, const struct function *function, const uint8_t *code)
{
	size_t left = function->size;
	cs_insn *instruction;
	uint64_t at = 0;
	bool sound;
	csh handle;

	if (!capstone_load() || capstone(cs_open)(CS_ARCH_X86, CS_MODE_64, &handle))
		return false;
	capstone(cs_option)(handle, CS_OPT_DETAIL, CS_OPT_ON);
	instruction = capstone(cs_malloc)(handle);
	for (sound = instruction; sound && left;)
		sound = capstone(cs_disasm_iter)(handle, &code, &left, &at, instruction) &&
			instruction_take(exits, function, instruction);
	if (instruction)
		capstone(cs_free)(instruction, 1);
	capstone(cs_close)(&handle);
	return sound;
}

#endif

void exits_find(struct exits *exits, const struct symbols *symbols, const struct function *function)
{
	uint8_t *code =
		function->size && function->size <= MAX_FUNCTION ? malloc(function->size) : NULL;

	*exits = (struct exits){ 0 };
	if (!code ||
	    pread(symbols->fd, code, function->size, (off_t)function->offset) !=
		    (ssize_t)function->size ||
	    !exits_decode(exits, function, code))
		*exits = (struct exits){ .flags = PROBE_ESCAPES, .jumps_elsewhere = true };
	free(code);
}

/* A function, and the code that it reaches by jumps. */
struct parts {
	struct function list[MAX_PARTS];
	size_t count;
};

static bool parts_add(struct parts *parts, const struct symbols *symbols, uint64_t offset)
{
	for (size_t i = 0; i < parts->count; i++)
		if (offset - parts->list[i].offset < parts->list[i].size)
			return true;
	if (parts->count == MAX_PARTS ||
	    !function_bounds_find(symbols, offset, &parts->list[parts->count]))
		return false;
	parts->count++;
	return true;
}

void exits_follow(struct exits *exits, const struct symbols *symbols,
		  const struct function *function)
{
	struct parts parts = { { *function }, 1 };
	bool whole = true;

	*exits = (struct exits){ 0 };
	for (size_t at = 0; at < parts.count; at++) {
		const struct function *part = &parts.list[at];
		struct exits found;

		exits_find(&found, symbols, part);
		whole &= !found.jumps_elsewhere;
		for (size_t i = 0; i < found.count; i++)
			whole &= exits_add(exits, part, found.offsets[i] - part->offset);
		for (size_t i = 0; i < found.jump_count; i++)
			whole &= parts_add(&parts, symbols, found.jumps[i]);
	}
	exits->flags = whole ? 0 : PROBE_ESCAPES;
}
