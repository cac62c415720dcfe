/* SPDX-License-Identifier: MIT */
/*
 * Frame rules for 32-bit ARM, whose programs have tables of their own kind that libdw does not
 * read, and for C often none at all. These work on bytes alone, and so on any machine.
 */
#ifndef SOURCE_STACKS_ARM_RULE_H
#define SOURCE_STACKS_ARM_RULE_H

#include <stddef.h>

#include "source/stacks/frame_rule.h"

/* From the unwinding instructions of an entry of .ARM.exidx or .ARM.extab, with its first word. */
bool arm_rule_from_table(const uint32_t *words, size_t count, bool is_inline,
			 struct frame_rule *rule);

/* From a function's first @size bytes, which have all been run. */
struct frame_rule arm_rule_from_prologue(const uint8_t *code, size_t size, bool is_thumb);

/* The offset of the last instruction in @code that pushes the return address, or -1. */
ptrdiff_t arm_rule_find_prologue(const uint8_t *code, size_t size, bool is_thumb);

#endif
