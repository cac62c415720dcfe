/* SPDX-License-Identifier: MIT */
/* CPython's tables from bytecode to lines, in their three formats. They are untrusted. */
#ifndef SOURCE_STACKS_PYTHON_LINES_H
#define SOURCE_STACKS_PYTHON_LINES_H

#include <stddef.h>
#include <stdint.h>

/* The line of the bytecode at @position, counted from the function's first line. */
int32_t python_lines_find(unsigned int minor, const uint8_t *table, size_t size, size_t position);

#endif
