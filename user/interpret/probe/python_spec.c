// SPDX-License-Identifier: MIT
#include "interpret/probe/python_spec.h"

#include <errno.h>
#include <string.h>

#define PREFIX "py:"
#define SUFFIX ".py"

bool python_spec_is_meant(const char *text)
{
	return !strncmp(text, PREFIX, strlen(PREFIX));
}

int python_spec_parse_point(struct probe_spec *spec, char *text, struct error *error)
{
	char *function = text + strlen(PREFIX);
	const char *module = strsep(&function, ":");
	size_t length = strlen(module);

	if (!length || !function || !*function || strchr(function, ':') || strchr(module, ',') ||
	    strpbrk(function, ",( "))
		return error_set(error, -EINVAL,
				 "expected py:MODULE:FUNCTION, such as py:app:Tracker.update");
	if (strstr(function, ".."))
		return error_set(error, -EINVAL,
				 "a Python probe is one function, from its entry to its return");
	if (strchr(module, '/') ||
	    (length > strlen(SUFFIX) && !strcmp(module + length - strlen(SUFFIX), SUFFIX)))
		return error_set(error, -EINVAL,
				 "'%s' is a file: give its module, such as app for app.py", module);
	spec->points[0] = (struct probe_point){ .file = module, .name = function };
	spec->point_count = 1;
	spec->is_python = true;
	return 0;
}

static bool value_is_plain(const struct probe_value *value)
{
	return !value->source || (value->source == VALUE_ARGUMENT && !value->depth && !value->size);
}

int python_spec_check(const struct probe_spec *spec, struct error *error)
{
	if (!value_is_plain(&spec->points[0].frame) || !value_is_plain(&spec->points[0].stream))
		return error_set(
			error, -EINVAL,
			"in Python, frame= and stream= take a whole argument, such as arg1");
	return spec->reused ? error_set(error, -EINVAL, "'reused' is not for a Python probe") : 0;
}
