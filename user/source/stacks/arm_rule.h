/* SPDX-License-Identifier: MIT */
/*
 * Frame rules for 32-bit ARM. Its programs have unwinding tables of their own kind, which libdw
 * does not read, and C code often has none at all. These functions only decode bytes, so they can
 * be tested on any machine.
 */
#ifndef SOURCE_STACKS_ARM_RULE_H
#define SOURCE_STACKS_ARM_RULE_H

#include <stddef.h>

#include "source/stacks/frame_rule.h"

/* From an entry of .ARM.exidx or .ARM.extab. @words starts with its first word of instructions. */
bool arm_rule_from_table(const uint32_t *words, size_t count, bool is_inline,
			 struct frame_rule *rule);

/* From a function's first @size bytes of code, all of which have been executed. */
struct frame_rule arm_rule_from_prologue(const uint8_t *code, size_t size, bool is_thumb);

/* The offset of the last instruction in @code that pushes the return address, or -1. */
ptrdiff_t arm_rule_find_prologue(const uint8_t *code, size_t size, bool is_thumb);

#endif
