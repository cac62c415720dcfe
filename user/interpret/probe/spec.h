/* SPDX-License-Identifier: MIT */
/* The parsed form of a --probe option. docs/probes.md has the grammar. */
#ifndef INTERPRET_PROBE_SPEC_H
#define INTERPRET_PROBE_SPEC_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define PROBE_MAX_SPECS 64
#define PROBE_MAX_ARGUMENT 11
#define PROBE_MAX_DEPTH 4

enum value_source {
	VALUE_NONE,
	VALUE_ARGUMENT,
	VALUE_THREAD,
	VALUE_PROCESS,
	VALUE_FIELD, /* of a tracepoint */
};

enum value_form {
	VALUE_NUMBER,
	VALUE_STRING, /* a pointer to characters */
	VALUE_CHARS, /* a field that is an array of them */
};

/* Where a frame's key or a stream's name comes from. */
struct probe_value {
	enum value_source source;
	enum value_form form;
	const char *field;
	unsigned int argument;
	unsigned int depth;
	int32_t offsets[PROBE_MAX_DEPTH];
	uint8_t size; /* in bytes, or zero if the spec does not say */
	bool is_signed;
};

/* Whether @value is a number of which nothing says how wide it is. */
static inline bool probe_value_is_untyped(const struct probe_value *value)
{
	return value->source == VALUE_ARGUMENT && value->form == VALUE_NUMBER && !value->size;
}

struct probe_point {
	const char *file; /* NULL in the kernel */
	const char *provider; /* or a tracepoint's system; NULL for a function */
	const char *name;
	struct probe_value frame, stream;
};

struct probe_spec {
	char *text; /* holds the strings */
	const char *pipeline, *module;
	struct probe_point points[2];
	unsigned int point_count; /* one for a function from entry to return */
	bool reused;
	bool serial; /* a stream has at most one frame between the two points */
	bool is_python; /* @pipeline may then be empty, to use that of the thread's current frame */
};

/* All zeroes is an empty list. */
struct probe_list {
	struct probe_spec specs[PROBE_MAX_SPECS];
	unsigned int count;
	/* Probes in the kernel, which need no process and no eBPF. */
	struct probe_spec kernel_specs[PROBE_MAX_SPECS];
	unsigned int kernel_count;
	/* Probes on Python functions, which the hooks inside the program attach. */
	struct probe_spec python_specs[PROBE_MAX_SPECS];
	unsigned int python_count;
};

#endif
