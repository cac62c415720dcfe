// SPDX-License-Identifier: MIT
#include "interpret/probe/kernel_spec.h"

#include <errno.h>
#include <string.h>

#define FUNCTION "kernel:"
#define TRACEPOINT "tracepoint:"
/* Names go into tracefs's paths and commands, so nothing else may be in them. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define MAX_NAME 200

/* "kernel::run" is a C++ name. */
static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix)) && text[strlen(prefix)] != ':';
}

static bool is_in_kernel(const char *text)
{
	return has_prefix(text, FUNCTION) || has_prefix(text, TRACEPOINT);
}

bool kernel_spec_is_meant(const char *text)
{
	const char *dots = strstr(text, "..");

	return is_in_kernel(text) || (dots && is_in_kernel(dots + 2));
}

static bool is_name(const char *text, size_t length)
{
	return length && length <= MAX_NAME && !strchr(".-", *text) &&
	       strspn(text, NAME_CHARACTERS) == length;
}

static int point_parse(struct probe_point *point, char *text, struct error *error)
{
	bool is_tracepoint = has_prefix(text, TRACEPOINT);
	char *name = strchr(text, ':') + 1, *colon = strchr(name, ':');
	bool valid = colon ? is_name(name, colon - name) && is_name(colon + 1, strlen(colon + 1)) :
			     is_name(name, strlen(name)) && !is_tracepoint;

	if (!valid)
		return error_set(error, -EINVAL, "'%s' is not of the form %s", text,
				 is_tracepoint ? "tracepoint:SYSTEM:NAME" :
						 "kernel:FUNCTION or kernel:MODULE:FUNCTION");
	point->name = name;
	if (is_tracepoint) {
		*colon = '\0';
		point->provider = name;
		point->name = colon + 1;
	}
	return 0;
}

int kernel_spec_parse_points(struct probe_spec *spec, char *text, struct error *error)
{
	char *dots = strstr(text, ".."), *end = dots ? dots + 2 : NULL;
	int err;

	if (end && !(is_in_kernel(text) && is_in_kernel(end)))
		return error_set(
			error, -EINVAL,
			"both points must be in the kernel, each with its 'kernel:' or 'tracepoint:'");
	if (end && strstr(end, ".."))
		return error_set(error, -EINVAL, "'..' may come only once");
	if (dots)
		*dots = '\0';
	if (end && !strcmp(text, end))
		return error_set(error, -EINVAL, "the two points are the same");
	spec->point_count = end ? 2 : 1;
	err = point_parse(&spec->points[0], text, error);
	if (!err && !end && spec->points[0].provider)
		return error_set(
			error, -EINVAL,
			"a tracepoint is one moment: add '..tracepoint:SYSTEM:NAME' for the end");
	return err || !end ? err : point_parse(&spec->points[1], end, error);
}

static bool value_fits(const struct probe_value *value, const struct probe_point *point)
{
	return value->source != (point->provider ? VALUE_ARGUMENT : VALUE_FIELD);
}

int kernel_spec_check(const struct probe_spec *spec, struct error *error)
{
	const struct probe_point *end = &spec->points[1];

	if (spec->point_count == 1 ||
	    (value_fits(&end->frame, end) && value_fits(&end->stream, end)))
		return 0;
	return error_set(error, -EINVAL,
			 "a function has arguments and a tracepoint has fields: give end-%s= too",
			 value_fits(&end->frame, end) ? "stream" : "frame");
}
