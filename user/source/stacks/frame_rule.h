/* SPDX-License-Identifier: MIT */
/* How to get from the registers at one place in a function to those of its caller. */
#ifndef SOURCE_STACKS_FRAME_RULE_H
#define SOURCE_STACKS_FRAME_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/stack_table.h"

/* Beside the enum stack_register, what a place may count from. */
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
	bool frame_is_stored; /* @frame is where that address is kept, as in a realigned stack */
	struct stack_place frame;
	/* Where the caller's are saved. The return address is at STACK_PC. STACK_SP has none. */
	struct stack_place saved[STACK_REGISTER_COUNT];
};

/* That of a function which has put nothing on the stack. */
static inline struct frame_rule frame_rule_empty(enum rule_kind kind)
{
	struct frame_rule rule = { .kind = kind, .frame = { STACK_SP, 0 } };

	for (int i = 0; i < STACK_REGISTER_COUNT; i++)
		rule.saved[i].base = BASE_UNCHANGED;
	return rule;
}

#endif
