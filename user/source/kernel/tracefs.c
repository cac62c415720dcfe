// SPDX-License-Identifier: MIT
#include "source/kernel/tracefs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

int tracefs_find(const char **root, struct error *error)
{
	static const char *const roots[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	char path[64];

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		*root = roots[i];
		snprintf(path, sizeof(path), "%s/events", *root);
		/* Unlike access(), this honours the capabilities of a service. */
		if (!stat(path, &(struct stat){ 0 }))
			return 0;
	}
	if (access(roots[0], F_OK))
		return error_set(error, -EOPNOTSUPP, "this kernel lacks CONFIG_FTRACE");
	if (geteuid())
		return error_set(error, -EPERM, "tracefs needs root; use sudo");
	return error_set(error, -EOPNOTSUPP,
			 "tracefs is not mounted; run 'mount -t tracefs none /sys/kernel/tracing'");
}

/* @type is such as "char name[16]" or "__data_loc char[] name". */
static enum field_form field_form(const char *type, unsigned int size)
{
	bool is_text = strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*');

	if (!strncmp(type, "__data_loc", strlen("__data_loc")))
		return is_text && size == sizeof(uint32_t) ? FIELD_STRING : FIELD_OTHER;
	if (!strncmp(type, "__rel_loc", strlen("__rel_loc")))
		return is_text && size == sizeof(uint32_t) ? FIELD_RELATIVE_STRING : FIELD_OTHER;
	if (strchr(type, '['))
		return is_text && size ? FIELD_CHARS : FIELD_OTHER;
	return size && size <= 8 && !(size & (size - 1)) ? FIELD_NUMBER : FIELD_OTHER;
}

static unsigned long number_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

/* Such as "\tfield:unsigned int seqno;\toffset:20;\tsize:4;\tsigned:0;". */
static bool field_parse(struct trace_field *field, char *line)
{
	char *type = line + strspn(line, "\t "), *end = strchr(type, ';'), *name;

	if (strncmp(type, "field:", strlen("field:")) != 0 || !end)
		return false;
	type += strlen("field:");
	*end++ = '\0';
	*field = (struct trace_field){ .offset = number_after(end, "offset:"),
				       .size = number_after(end, "size:"),
				       .is_signed = number_after(end, "signed:") };
	field->form = field_form(type, field->size);
	/* An array's length may be an expression, with spaces. */
	if (end[-2] == ']' && strrchr(type, '['))
		*strrchr(type, '[') = '\0';
	name = strrchr(type, ' ') ?: type;
	snprintf(field->name, sizeof(field->name), "%s", name + strspn(name, " *"));
	return true;
}

int tracefs_read_format(const char *root, const char *system, const char *name,
			struct trace_format *format)
{
	char path[PATH_MAX], line[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/events/%s/%s/format", root, system, name);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOTDIR ? -ENOENT : -errno;
	format->id = -1;
	format->count = 0;
	while (format->count < TRACEFS_MAX_FIELDS && fgets(line, sizeof(line), file) &&
	       strncmp(line, "print fmt:", strlen("print fmt:")) != 0) {
		if (!strncmp(line, "ID:", strlen("ID:")))
			format->id = (int)number_after(line, "ID:");
		format->count += field_parse(&format->fields[format->count], line);
	}
	fclose(file);
	return format->id < 0 ? -EPROTO : 0;
}

const struct trace_field *tracefs_field(const struct trace_format *format, const char *name)
{
	for (unsigned int i = 0; i < format->count; i++)
		if (!strcmp(format->fields[i].name, name))
			return &format->fields[i];
	return NULL;
}
