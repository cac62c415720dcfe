// SPDX-License-Identifier: MIT
#include "source/stacks/dwarf_rule.h"

#include <dwarf.h>
#include <stdlib.h>

#define NO_NUMBER (-1)

/* DWARF's number of each enum stack_register. */
static const int numbers[STACK_REGISTER_COUNT] = {
#if defined(__x86_64__)
	NO_NUMBER, 7, 6, NO_NUMBER, NO_NUMBER
#elif defined(__aarch64__)
	NO_NUMBER, 31, 29, 30, NO_NUMBER
#else
	NO_NUMBER, 13, 11, 14, 7
#endif
};

static bool place_from_register(const Dwarf_Op *operation, struct stack_place *place)
{
	bool is_long = operation->atom == DW_OP_bregx;
	Dwarf_Word number = is_long ? operation->number : (Dwarf_Word)operation->atom - DW_OP_breg0;

	if (!is_long && (operation->atom < DW_OP_breg0 || operation->atom > DW_OP_breg31))
		return false;
	for (int i = 0; i < STACK_REGISTER_COUNT; i++) {
		if (numbers[i] == NO_NUMBER || (Dwarf_Word)numbers[i] != number)
			continue;
		*place = (struct stack_place){ i, (int32_t)(is_long ? operation->number2 :
								      operation->number) };
		return true;
	}
	return false;
}

static bool frame_address_find(Dwarf_Frame *frame, struct frame_rule *rule)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) || !count)
		return false;
	rule->frame_is_stored = count == 2 && operations[1].atom == DW_OP_deref;
	return (count == 1 || rule->frame_is_stored) &&
	       place_from_register(operations, &rule->frame);
}

enum register_result {
	REGISTER_FOUND,
	REGISTER_UNDEFINED,
	REGISTER_UNSUPPORTED,
};

/* libdw starts each expression with the CFA, whether or not the rest uses it. */
static enum register_result saved_find(Dwarf_Frame *frame, int number, struct stack_place *place)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &operations, &count))
		return REGISTER_UNSUPPORTED;
	if (!count)
		return operations ? REGISTER_UNDEFINED : REGISTER_FOUND;
	if (operations[0].atom == DW_OP_call_frame_cfa) {
		*place = (struct stack_place){ BASE_FRAME, 0 };
		operations++;
		count--;
	}
	if (count == 1 && operations->atom == DW_OP_plus_uconst)
		place->offset = (int32_t)operations->number;
	else if (count > 1 || (count && !place_from_register(operations, place)))
		return REGISTER_UNSUPPORTED;
	return REGISTER_FOUND;
}

static bool rule_fill(Dwarf_Frame *frame, struct frame_rule *rule)
{
	bool is_signal = false;
	int return_number = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	enum register_result result;

	*rule = frame_rule_empty(is_signal ? RULE_SIGNAL : RULE_EXACT);
	result = saved_find(frame, return_number, &rule->saved[STACK_PC]);
	if (result == REGISTER_UNDEFINED) {
		rule->kind = RULE_OUTERMOST;
		return true;
	}
	if (result != REGISTER_FOUND || !frame_address_find(frame, rule))
		return false;
	for (int i = STACK_FP; i < STACK_REGISTER_COUNT; i++)
		if (numbers[i] != NO_NUMBER &&
		    saved_find(frame, numbers[i], &rule->saved[i]) != REGISTER_FOUND)
			rule->saved[i].base = BASE_UNCHANGED;
	return true;
}

bool dwarf_rule_find(Dwarf_CFI *cfi, uint64_t address, struct frame_rule *rule)
{
	struct frame_rule found;
	Dwarf_Frame *frame;
	bool is_usable;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	is_usable = rule_fill(frame, &found);
	free(frame);
	if (is_usable)
		*rule = found;
	return is_usable;
}
