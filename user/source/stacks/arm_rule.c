// SPDX-License-Identifier: MIT
/* The tables are those of the "Exception Handling ABI for the Arm Architecture". */
#include "source/stacks/arm_rule.h"

#include <string.h>

#include "base/util.h"

#define COMPACT_MODEL 0x80000000U
#define OPERATION_FINISH 0xb0
#define MAX_OPERATIONS 64
/* Compilers mix other work into a prologue, but not for longer than this. */
#define LONGEST_PROLOGUE 96

#define R7 7
#define R11 11
#define SP 13
#define LR 14
#define PC 15

/* Where the rule keeps ARM's register @number, or -1. */
static int register_slot(unsigned int number)
{
	return number == R7		    ? STACK_THUMB_FP :
	       number == R11		    ? STACK_FP :
	       number == LR || number == PC ? STACK_PC :
					      -1;
}

/* The table's instructions move a pointer up the stack. While they run, that is @rule->frame. */
static bool registers_pop(struct frame_rule *rule, unsigned int mask)
{
	for (unsigned int number = 0; number <= PC; number++) {
		if (!(mask & 1U << number))
			continue;
		if (register_slot(number) >= 0)
			rule->saved[register_slot(number)] = rule->frame;
		rule->frame.offset += 4;
	}
	return mask && !(mask & 1U << SP);
}

/* Gives the number of bytes that the instruction at @at has, or zero if it cannot be followed. */
static size_t operation_run(const uint8_t *at, struct frame_rule *rule)
{
	int32_t *offset = &rule->frame.offset;

	if (at[0] < 0x80) {
		*offset += (at[0] & 0x40 ? -4 : 4) * ((at[0] & 0x3f) + 1);
		return 1;
	}
	if (at[0] < 0x90)
		return registers_pop(rule, ((at[0] & 15) << 8 | at[1]) << 4) ? 2 : 0;
	if (at[0] == 0x90 + R7 || at[0] == 0x90 + R11) {
		rule->frame = (struct stack_place){ register_slot(at[0] & 15), 0 };
		return 1;
	}
	if (at[0] >= 0xa0 && at[0] < 0xb0)
		return registers_pop(rule, ((2U << (at[0] & 7)) - 1) << 4 | (at[0] & 8)
										    << (LR - 3));
	if (at[0] == 0xb1)
		return at[1] < 16 && registers_pop(rule, at[1]) ? 2 : 0;
	if (at[0] == 0xb2 && (at[1] < 0x80 || at[2] < 0x80)) {
		*offset += 0x204 + 4 * (at[1] < 0x80 ? at[1] : (at[1] & 0x7f) | at[2] << 7);
		return at[1] < 0x80 ? 2 : 3;
	}
	/* The rest pop floating-point registers. The older forms have a word more. */
	if (at[0] == 0xb3 || at[0] == 0xc8 || at[0] == 0xc9) {
		*offset += 8 * ((at[1] & 15) + 1) + (at[0] == 0xb3 ? 4 : 0);
		return 2;
	}
	if ((at[0] & 0xf8) == 0xb8 || (at[0] & 0xf8) == 0xd0) {
		*offset += 8 * ((at[0] & 7) + 1) + (at[0] < 0xd0 ? 4 : 0);
		return 1;
	}
	return 0;
}

/* Count the saved registers from the frame's address, as the other kinds of rule do. */
static void rule_rebase(struct frame_rule *rule)
{
	for (int i = 0; i < STACK_REGISTER_COUNT; i++)
		if (rule->saved[i].base == rule->frame.base)
			rule->saved[i] =
				(struct stack_place){ BASE_FRAME,
						      rule->saved[i].offset - rule->frame.offset };
}

bool arm_rule_from_table(const uint32_t *words, size_t count, bool is_inline,
			 struct frame_rule *rule)
{
	struct frame_rule found = frame_rule_empty(RULE_USUAL);
	uint8_t operations[MAX_OPERATIONS + 2];
	size_t first = 1, more = 0, length = 0;

	if (!count)
		return false;
	/* The address of C++'s personality routine comes first, and then the usual instructions. */
	if (!(words[0] & COMPACT_MODEL)) {
		if (is_inline || count < 2)
			return false;
		words++;
		count--;
		more = words[0] >> 24;
	} else if (words[0] >> 24 & 15) {
		first = 2;
		more = words[0] >> 16 & 0xff;
	}
	if (more >= count || more >= MAX_OPERATIONS / 4)
		return false;
	memset(operations, OPERATION_FINISH, sizeof(operations));
	for (size_t i = first; i < 4 * (more + 1); i++)
		operations[length++] = words[i / 4] >> (24 - 8 * (i % 4));
	for (size_t i = 0, step; i < length && operations[i] != OPERATION_FINISH; i += step)
		if (!(step = operation_run(operations + i, &found)))
			return false;
	rule_rebase(&found);
	*rule = found;
	return true;
}

struct prologue {
	struct frame_rule rule;
	int32_t depth; /* how far the stack pointer lies below the caller's */
};

static void prologue_push(struct prologue *prologue, unsigned int mask)
{
	for (unsigned int number = PC; number--;) {
		int slot = register_slot(number);

		if (!(mask & 1U << number))
			continue;
		prologue->depth += 4;
		if (slot >= 0 && prologue->rule.saved[slot].base == BASE_UNCHANGED)
			prologue->rule.saved[slot] =
				(struct stack_place){ BASE_FRAME, -prologue->depth };
	}
}

/* A function that sets up a frame pointer may move its stack pointer by any amount later. */
static void prologue_set_pointer(struct prologue *prologue, unsigned int slot, uint32_t offset)
{
	if (prologue->rule.saved[slot].base == BASE_FRAME && prologue->rule.frame.base == STACK_SP)
		prologue->rule.frame =
			(struct stack_place){ slot, prologue->depth - (int32_t)offset };
}

static uint32_t rotate_right(uint32_t value, unsigned int bits)
{
	return bits ? value >> bits | value << (32 - bits) : value;
}

static uint32_t thumb_constant(uint32_t instruction)
{
	return (instruction >> 15 & 0x800) | (instruction >> 4 & 0x700) | (instruction & 0xff);
}

/*
 * These three follow one instruction. They give false at a jump, a call or a return, where the
 * prologue ends.
 */
static bool thumb_short_run(struct prologue *prologue, uint16_t instruction)
{
	if ((instruction & 0xfe00) == 0xb400) /* push */
		prologue_push(prologue, (instruction & 0xff) | (instruction & 0x100) << (LR - 8));
	else if ((instruction & 0xff80) == 0xb080) /* sub sp */
		prologue->depth += 4 * (instruction & 0x7f);
	else if ((instruction & 0xff00) == 0xaf00) /* add r7, sp */
		prologue_set_pointer(prologue, STACK_THUMB_FP, 4 * (instruction & 0xff));
	else if (instruction == 0x466f) /* mov r7, sp */
		prologue_set_pointer(prologue, STACK_THUMB_FP, 0);
	return (instruction & 0xf800) != 0xe000 && (instruction & 0xff00) != 0x4700 &&
	       (instruction & 0xfe00) != 0xbc00;
}

static bool thumb_long_run(struct prologue *prologue, uint32_t instruction)
{
	uint32_t constant = thumb_constant(instruction);

	if (instruction >> 16 == 0xe92d) /* push.w */
		prologue_push(prologue, instruction & 0x5fff);
	else if ((instruction & 0xffff0fff) == 0xf84d0d04) /* str rN, [sp, #-4]! */
		prologue_push(prologue, 1U << (instruction >> 12 & 15));
	else if ((instruction & 0xffbf0e00) == 0xed2d0a00) /* vpush */
		prologue->depth += 4 * (int32_t)(instruction & 0xff);
	else if ((instruction & 0xfbff8f00) == 0xf2ad0d00) /* subw sp, sp */
		prologue->depth += (int32_t)constant;
	else if ((instruction & 0xfbef8f00) == 0xf1ad0d00) /* sub.w sp, sp */
		prologue->depth +=
			(int32_t)(0xffffff &
				  (constant < 0x100 ?
					   constant :
					   rotate_right(0x80 | (constant & 0x7f), constant >> 7)));
	return (instruction & 0xf8008000) != 0xf0008000 || !(instruction & 0x5000);
}

static bool arm_run(struct prologue *prologue, uint32_t instruction)
{
	if (instruction >> 16 == 0xe92d) /* push */
		prologue_push(prologue, instruction & 0x7fff);
	else if ((instruction & 0xffff0fff) == 0xe52d0004) /* str rN, [sp, #-4]! */
		prologue_push(prologue, 1U << (instruction >> 12 & 15));
	else if ((instruction & 0xffbf0e00) == 0xed2d0a00) /* vpush */
		prologue->depth += 4 * (int32_t)(instruction & 0xff);
	else if ((instruction & 0xfffff000) == 0xe24dd000) /* sub sp, sp */
		prologue->depth += (int32_t)(0xffffff & rotate_right(instruction & 0xff,
								     2 * (instruction >> 8 & 15)));
	else if ((instruction & 0xffffff00) == 0xe28db000) /* add fp, sp */
		prologue_set_pointer(prologue, STACK_FP, instruction & 0xff);
	return instruction >> 25 != 0x75 && instruction >> 16 != 0xe8bd &&
	       (instruction & 0xffffffd0) != 0xe12fff10;
}

static uint16_t halfword_at(const uint8_t *code)
{
	return code[0] | code[1] << 8;
}

struct frame_rule arm_rule_from_prologue(const uint8_t *code, size_t size, bool is_thumb)
{
	struct prologue prologue = { frame_rule_empty(RULE_USUAL) };
	bool goes_on = true;

	size = MIN(size, LONGEST_PROLOGUE);
	for (size_t at = 0, length; goes_on && at + 2 <= size; at += length) {
		uint32_t first = halfword_at(code + at);

		length = is_thumb && first < 0xe800 ? 2 : 4;
		if (at + length > size)
			break;
		if (length == 2)
			goes_on = thumb_short_run(&prologue, first);
		else if (is_thumb)
			goes_on =
				thumb_long_run(&prologue, first << 16 | halfword_at(code + at + 2));
		else
			goes_on = arm_run(&prologue,
					  (uint32_t)halfword_at(code + at + 2) << 16 | first);
		/* A function may test for an early return before it pushes anything. */
		goes_on |= !prologue.depth;
	}
	if (prologue.rule.frame.base == STACK_SP)
		prologue.rule.frame.offset = prologue.depth;
	return prologue.rule;
}

ptrdiff_t arm_rule_find_prologue(const uint8_t *code, size_t size, bool is_thumb)
{
	for (ptrdiff_t at = (ptrdiff_t)size - 4; at >= 0; at -= is_thumb ? 2 : 4) {
		uint16_t first = halfword_at(code + at), second = halfword_at(code + at + 2);

		if (is_thumb ? (first & 0xff00) == 0xb500 ||
				       (first == 0xe92d && (second & 0xe000) == 0x4000) :
			       (second == 0xe92d && first & 1U << LR) ||
				       (second == 0xe52d && first == 0xe004))
			return at;
	}
	return -1;
}
