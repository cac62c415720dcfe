// SPDX-License-Identifier: MIT
#include "hooks/preload/runtimes/entry_point.h"

#include "base/table.h"

#if HAS_TRAMPOLINE

/* In a cv::_InputArray, and in a cv::Mat after its four ints. */
#define CV_KIND_MASK (31 << 16)
#define CV_KIND_MAT (1 << 16)
#define CV_DATA_START (16 / sizeof(void *) + 1)

/* The address for a returned object is a hidden first argument, except on arm64, which uses x8. */
#ifdef __aarch64__
#define HIDDEN_ARGUMENTS(entry) 0
#else
#define HIDDEN_ARGUMENTS(entry) ((entry)->returns_object)
#endif

uintptr_t *native_argument(const struct native_call *call, unsigned int index)
{
	struct trampoline_frame *frame = call->frame;

	if (index == RESULT && !call->entry->returns_object)
		return &frame->results[0];
	if (index == RESULT)
		return HIDDEN_ARGUMENTS(call->entry) ? &frame->registers[0] : &frame->indirect;
	index += HIDDEN_ARGUMENTS(call->entry);
	return index < ARGUMENT_REGISTERS ? &frame->registers[index] :
					    &frame->stack[index - ARGUMENT_REGISTERS];
}

uintptr_t native_value(const struct native_call *call, struct operand operand)
{
	const uintptr_t *words;

	if (operand.kind == OPERAND_NONE)
		return 0;
	words = (const uintptr_t *)*native_argument(call, operand.index);
	if (operand.kind == OPERAND_INT)
		return (uint32_t)(uintptr_t)words;
	if (operand.kind == OPERAND_WORD || !words)
		return (uintptr_t)words;
	if (operand.kind == OPERAND_INT_AT)
		return *(const uint32_t *)words;
	if (operand.kind == OPERAND_FIELD)
		return words[operand.word];
	if (operand.kind == OPERAND_ARRAY)
		words = (*(const int *)words & CV_KIND_MASK) == CV_KIND_MAT ?
				(const uintptr_t *)words[1] :
				NULL;
	/*
	 * This is cv::Mat::datastart, which is the same for a region of a picture as for the whole.
	 */
	return words ? words[CV_DATA_START] : 0;
}

uintptr_t native_object(const struct native_call *call, uintptr_t value)
{
	return (uintptr_t)hash_mix(call->entry->runtime + 1, value) ?: 1;
}

#endif
