/* SPDX-License-Identifier: MIT */
/* Where each version of CPython keeps what a stack is read from. */
#ifndef SOURCE_STACKS_PYTHON_LAYOUT_H
#define SOURCE_STACKS_PYTHON_LAYOUT_H

#include <stdint.h>

/* All but @minor are offsets, each in the struct that its name starts with. */
struct python_layout {
	uint16_t minor;
	uint16_t first_interpreter; /* in the runtime */
	uint16_t thread_next, thread_interpreter;
	uint16_t first_thread; /* in an interpreter */
	uint16_t thread_id; /* the kernel's from 3.11, and before that a pthread_t */
	uint16_t thread_frame;
	uint16_t current_frame; /* in 3.11 and 3.12, in what @thread_frame points to */
	uint16_t frame_code, frame_position, frame_caller;
	uint16_t frame_entry; /* a flag in 3.11, and from 3.12 the frame's owner */
	uint16_t code_name, code_start, code_file, code_first_line, code_lines;
	uint16_t bytes_start, ascii_start, text_start;
};

/* NULL for a version that is not known. */
const struct python_layout *python_layout_find(unsigned int minor);

#endif
