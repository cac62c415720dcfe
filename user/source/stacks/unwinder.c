// SPDX-License-Identifier: MIT
/*
 * Each step to a caller follows the frame rule for the current address. That is not always
 * possible: only two registers of a sleeping thread are known, and assembly and generated code have
 * no rules. The stack is then searched for the return address. A word counts as one only if it
 * points just past a call, and either that call goes to this very function, or several more steps
 * succeed from it.
 */
#include "source/stacks/unwinder.h"

#include <string.h>

#include "base/util.h"

#define WORD sizeof(uintptr_t)
#define CONFIRMING_STEPS 3
#define CERTAIN_REACH 2048
#define MAX_SEARCHES 4
#define LARGEST_FRAME (8 << 20)

#ifdef __aarch64__
#define IS_ARM64 true
/* The higher bits may hold a pointer authentication code. */
#define ADDRESS_MASK ((1UL << 48) - 1)
#else
#define IS_ARM64 false
#define ADDRESS_MASK UINTPTR_MAX
#endif

struct unwinder {
	struct address_space *space;
	const struct capture *capture;
};

struct position {
	struct registers registers;
	struct located_site at;
	/* on arm64: the frame pointer is known, but not the stack pointer */
	bool is_at_frame_record;
};

enum step {
	STEP_FAILED,
	STEP_TAKEN,
	STEP_OUTERMOST,
	STEP_CUT, /* the frame reaches past the part of the stack that was copied */
};

static bool stack_read(const struct unwinder *unwinder, uintptr_t address, uintptr_t *value)
{
	const struct capture *capture = unwinder->capture;
	uintptr_t offset = address - capture->registers.values[STACK_SP];

	if (capture->size >= WORD && offset <= capture->size - WORD)
		memcpy(value, capture->stack + offset, WORD);
	else if (capture->rest_size >= WORD && offset - capture->size <= capture->rest_size - WORD)
		memcpy(value, capture->rest + offset - capture->size, WORD);
	else
		return false;
	return true;
}

static bool register_get(const struct registers *registers, unsigned int name, uintptr_t *value)
{
	*value = registers->values[name];
	return registers->known & REGISTER_BIT(name);
}

static void register_set(struct registers *registers, unsigned int name, uintptr_t value)
{
	registers->values[name] = value;
	registers->known |= REGISTER_BIT(name);
}

static bool frame_find(const struct unwinder *unwinder, const struct position *position,
		       uintptr_t *frame)
{
	const struct frame_rule *rule = &position->at.site->rule;

	/* The frame pointer points to where its caller's is saved. */
	if (position->is_at_frame_record) {
		*frame = position->registers.values[STACK_FP] - rule->saved[STACK_FP].offset;
		return rule->saved[STACK_FP].base == BASE_FRAME;
	}
	if (!register_get(&position->registers, rule->frame.base, frame))
		return false;
	*frame += rule->frame.offset;
	return !rule->frame_is_stored || stack_read(unwinder, *frame, frame);
}

static bool saved_read(const struct unwinder *unwinder, const struct registers *registers,
		       struct stack_place place, uintptr_t frame, uintptr_t *value)
{
	return (place.base == BASE_FRAME || register_get(registers, place.base, &frame)) &&
	       stack_read(unwinder, frame + place.offset, value);
}

/* Move @position to the caller at @address. With @checks, there must be a call before that. */
static enum step position_return(const struct unwinder *unwinder, struct position *position,
				 uintptr_t address, bool is_return, bool checks)
{
	const struct code_site *site;

	register_set(&position->registers, STACK_PC, address & ADDRESS_MASK);
	position->at = address_space_find(unwinder->space, address & ADDRESS_MASK, is_return);
	site = position->at.site;
	return site && (!checks || !is_return || site->call.is_call) ? STEP_TAKEN : STEP_FAILED;
}

/* @frame is the caller's stack pointer. */
static enum step rule_apply(const struct unwinder *unwinder, const struct frame_rule *rule,
			    uintptr_t frame, struct position *position, bool checks)
{
	const struct registers before = position->registers;
	struct registers *after = &position->registers;
	bool is_signal = rule->kind == RULE_SIGNAL;
	uintptr_t address, value;

	if (rule->saved[STACK_PC].base == BASE_UNCHANGED ?
		    !register_get(&before, STACK_LINK, &address) :
		    !saved_read(unwinder, &before, rule->saved[STACK_PC], frame, &address))
		return STEP_FAILED;
	if (!address && rule->kind == RULE_EXACT && !checks)
		return STEP_OUTERMOST;
	if (!is_signal && !position->is_at_frame_record && frame < before.values[STACK_SP])
		return STEP_FAILED;
	for (unsigned int i = STACK_FP; i < STACK_REGISTER_COUNT; i++) {
		if (rule->saved[i].base == BASE_UNCHANGED)
			continue;
		after->known &= ~REGISTER_BIT(i);
		if (saved_read(unwinder, &before, rule->saved[i], frame, &value))
			register_set(after, i, value);
	}
	if (!is_signal)
		after->known &= ~REGISTER_BIT(STACK_LINK);
	register_set(after, STACK_SP, frame);
	position->is_at_frame_record = false;
	return position_return(unwinder, position, address, !is_signal,
			       checks || rule->kind == RULE_USUAL);
}

static enum step position_step(const struct unwinder *unwinder, struct position *position,
			       bool checks)
{
	const struct frame_rule *rule = position->at.site ? &position->at.site->rule : NULL;
	const struct capture *capture = unwinder->capture;
	uintptr_t frame, depth;

	if (rule && rule->kind == RULE_OUTERMOST)
		return STEP_OUTERMOST;
	if (!rule || rule->kind == RULE_NONE || !frame_find(unwinder, position, &frame))
		return STEP_FAILED;
	depth = frame - capture->registers.values[STACK_SP];
	if (capture->is_partial && depth - capture->size - capture->rest_size - 1 < LARGEST_FRAME)
		return STEP_CUT;
	return rule_apply(unwinder, rule, frame, position, checks);
}

static bool position_unwinds_further(const struct unwinder *unwinder, struct position position)
{
	enum step step = STEP_TAKEN;

	for (int i = 0; i < CONFIRMING_STEPS && step == STEP_TAKEN; i++)
		step = position_step(unwinder, &position, true);
	return step != STEP_FAILED;
}

/* Whether @caller's call goes directly to the function that @callee is in. */
static bool caller_calls_directly(const struct position *caller, const struct position *callee)
{
	uint64_t start = callee->at.site ? callee->at.site->function_start : 0;

	return start && caller->at.binary == callee->at.binary &&
	       caller->at.site->call.target == start;
}

/* Whether that call may have reached the function through a pointer or a stub. */
static bool caller_may_fit(const struct position *caller, const struct position *callee)
{
	return !callee->at.site || !callee->at.site->function_start ||
	       !caller->at.site->calls_other;
}

/* Try the word at @slot as a return address, without a rule for the function that saved it. */
static enum step slot_follow(const struct unwinder *unwinder, struct position *position,
			     uintptr_t slot)
{
	uintptr_t address, frame_pointer;

	if (!stack_read(unwinder, slot, &address))
		return STEP_FAILED;
	position->registers.known &= ~REGISTER_BIT(STACK_LINK);
	register_set(&position->registers, STACK_SP, slot + WORD);
	/*
	 * On arm64 a function's locals lie above its return address, so that does not give the
	 * caller's stack pointer. The saved frame pointer beside it is used instead.
	 */
	if (IS_ARM64) {
		if (!stack_read(unwinder, slot - WORD, &frame_pointer) || frame_pointer <= slot)
			return STEP_FAILED;
		register_set(&position->registers, STACK_FP, frame_pointer);
		position->is_at_frame_record = true;
	}
	return position_return(unwinder, position, address, true, true);
}

/* On ARM, a function that calls nothing may still have its return address in the register. */
static bool link_follow(const struct unwinder *unwinder, struct position *position)
{
	struct position caller = *position;
	uintptr_t address;

	if (!register_get(&position->registers, STACK_LINK, &address))
		return false;
	caller.registers.known &= ~REGISTER_BIT(STACK_LINK);
	if (position_return(unwinder, &caller, address, true, true) != STEP_TAKEN ||
	    (caller.at.site->function_start && position->at.site &&
	     caller.at.site->function_start == position->at.site->function_start) ||
	    !position_unwinds_further(unwinder, caller))
		return false;
	*position = caller;
	return true;
}

/*
 * Search the stack for the caller of @position. *@skips is set if the function has its return
 * address only in a register that is not known. The search then finds the caller's caller.
 */
static bool position_search(const struct unwinder *unwinder, struct position *position, bool *skips)
{
	const struct frame_rule *rule = position->at.site ? &position->at.site->rule : NULL;
	bool has_rule = rule && rule->kind != RULE_NONE;
	bool knows_slot = has_rule && rule->saved[STACK_PC].base == BASE_FRAME;
	uintptr_t start = position->registers.values[STACK_SP], word;
	struct position found = *position;
	bool has_found = false;

	*skips = has_rule && rule->saved[STACK_PC].base == BASE_UNCHANGED &&
		 !(position->registers.known & REGISTER_BIT(STACK_LINK));
	if (link_follow(unwinder, position))
		return true;
	/*
	 * Calls that have returned leave stale return addresses on the stack. So after a plausible
	 * one, the search goes on for a while for a direct call of this function.
	 */
	for (uintptr_t slot = start;
	     stack_read(unwinder, slot, &word) && (!has_found || slot - start < CERTAIN_REACH);
	     slot += WORD) {
		struct position caller = *position;
		enum step step =
			knows_slot ? rule_apply(unwinder, rule, slot - rule->saved[STACK_PC].offset,
						&caller, true) :
				     slot_follow(unwinder, &caller, slot);

		if (step != STEP_TAKEN)
			continue;
		if (!*skips && caller_calls_directly(&caller, position)) {
			*position = caller;
			return true;
		}
		if (!has_found && (*skips || caller_may_fit(&caller, position)) &&
		    position_unwinds_further(unwinder, caller)) {
			found = caller;
			has_found = true;
		}
	}
	*position = found;
	return has_found;
}

/* Whether it was found in the part of a running thread's stack that was read after the sample. */
static bool position_is_in_rest(const struct unwinder *unwinder, const struct position *position)
{
	const struct capture *capture = unwinder->capture;

	return capture->kind == CAPTURE_RUNNING && capture->rest_size &&
	       position->registers.values[STACK_SP] - capture->registers.values[STACK_SP] >
		       capture->size;
}

/* How much of the stack it would take to get past the frame at @position. */
static size_t size_wanted(const struct unwinder *unwinder, const struct position *position)
{
	uintptr_t frame;

	frame_find(unwinder, position, &frame);
	return frame - unwinder->capture->registers.values[STACK_SP];
}

void unwinder_run(struct address_space *space, const struct capture *capture,
		  struct native_stack *stack)
{
	const struct unwinder unwinder = { space, capture };
	struct position position = { .registers = capture->registers };
	int searches = 0;

	stack->count = stack->wanted_size = stack->is_whole = stack->is_cut = stack->has_guesses =
		0;
	if (!(position.registers.known & REGISTER_BIT(STACK_PC)))
		return;
	position.at = address_space_find(space, position.registers.values[STACK_PC], false);
	while (stack->count + 2 <= UNWINDER_MAX_FRAMES) {
		struct position caller = position;
		enum step step = position_step(&unwinder, &caller, false);
		struct code_site *skipped;
		bool skips = false;

		stack->frames[stack->count++] = position.at;
		if (step == STEP_CUT)
			stack->wanted_size = size_wanted(&unwinder, &position);
		/* That part was read a moment later, when the thread may have moved on. */
		if (step == STEP_TAKEN && position_is_in_rest(&unwinder, &caller) &&
		    !(caller.at.site->call.is_call && (caller_calls_directly(&caller, &position) ||
						       caller_may_fit(&caller, &position)))) {
			stack->is_cut = true;
			return;
		}
		stack->is_whole = step == STEP_OUTERMOST;
		stack->is_cut = step != STEP_FAILED;
		stack->has_guesses |= step == STEP_FAILED;
		if (step == STEP_TAKEN)
			position = caller;
		else if (step != STEP_FAILED || searches++ == MAX_SEARCHES ||
			 !position_search(&unwinder, &position, &skips))
			return;
		skipped = skips ? binary_callee(position.at.binary, position.at.site) : NULL;
		if (skipped)
			stack->frames[stack->count++] =
				(struct located_site){ position.at.binary, skipped };
	}
}
