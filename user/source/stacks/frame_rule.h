/* SPDX-License-Identifier: MIT */
/* A frame rule: how to get from the registers at one address in a function to its caller's. */
#ifndef SOURCE_STACKS_FRAME_RULE_H
#define SOURCE_STACKS_FRAME_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/stack_table.h"

/* What a struct stack_place may count from, other than an enum stack_register. */
enum place_base {
	BASE_FRAME = STACK_REGISTER_COUNT, /* the caller's stack pointer: DWARF's CFA */
	BASE_UNCHANGED, /* the register was not saved, and still has the caller's value */
};

struct stack_place {
	uint8_t base;
	int32_t offset;
};

enum rule_kind {
	RULE_NONE,
	RULE_EXACT,
	RULE_USUAL, /* holds in the body, but not in the first and last instructions */
	RULE_SIGNAL, /* the "caller" was interrupted, and is not just past a call */
	RULE_OUTERMOST,
};

struct frame_rule {
	uint8_t kind;
	bool frame_is_stored; /* @frame is where the CFA is stored, as in a realigned stack */
	struct stack_place frame;
	/* Where the caller's registers are saved. The return address is at STACK_PC. */
	struct stack_place saved[STACK_REGISTER_COUNT];
};

/* The rule of a function that has put nothing on the stack. */
static inline struct frame_rule frame_rule_empty(enum rule_kind kind)
{
	struct frame_rule rule = { .kind = kind, .frame = { STACK_SP, 0 } };

	for (int i = 0; i < STACK_REGISTER_COUNT; i++)
		rule.saved[i].base = BASE_UNCHANGED;
	return rule;
}

#endif
