/* SPDX-License-Identifier: MIT */
/* The kernel's trace events, as their format files describe them. That needs no BTF. */
#ifndef SOURCE_KERNEL_TRACEFS_H
#define SOURCE_KERNEL_TRACEFS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define TRACEFS_MAX_FIELDS 96

enum field_form {
	FIELD_NUMBER,
	FIELD_CHARS, /* an array of char */
	FIELD_STRING, /* a word: the string's offset in the low half, its length in the high */
	FIELD_RELATIVE_STRING, /* the same, counted from the word's end */
	FIELD_OTHER, /* another array, or a struct */
};

struct trace_field {
	char name[48];
	enum field_form form;
	uint16_t offset, size;
	bool is_signed;
};

struct trace_format {
	int id;
	unsigned int count;
	struct trace_field fields[TRACEFS_MAX_FIELDS];
};

/* Where tracefs is mounted. Fails with -EPERM if we may not look, or -EOPNOTSUPP. */
int tracefs_find(const char **root, struct error *error);

/* Gives 0 or a negative errno, which is -ENOENT if there is no such event. */
int tracefs_read_format(const char *root, const char *system, const char *name,
			struct trace_format *format);

const struct trace_field *tracefs_field(const struct trace_format *format, const char *name);

#endif
