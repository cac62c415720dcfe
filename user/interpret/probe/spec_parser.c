// SPDX-License-Identifier: MIT
#include "interpret/probe/spec_parser.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "interpret/probe/kernel_spec.h"
#include "interpret/probe/python_spec.h"
#include "model/names.h"

#define DEFAULT_PIPELINE "probes"
#define USDT "usdt:"

static const struct type {
	const char *name;
	enum value_form form;
	uint8_t size;
	bool is_signed;
} types[] = {
	{ "i8", VALUE_NUMBER, 1, true },   { "u8", VALUE_NUMBER, 1, false },
	{ "i16", VALUE_NUMBER, 2, true },  { "u16", VALUE_NUMBER, 2, false },
	{ "i32", VALUE_NUMBER, 4, true },  { "u32", VALUE_NUMBER, 4, false },
	{ "i64", VALUE_NUMBER, 8, true },  { "u64", VALUE_NUMBER, 8, false },
	{ "str", VALUE_STRING, 8, false }, { "chars", VALUE_CHARS, 8, false },
};

static int type_parse(struct probe_value *value, const char *text, struct error *error)
{
	for (const struct type *type = types; type < types + ARRAY_SIZE(types); type++) {
		if (!strcmp(text, type->name)) {
			value->form = type->form;
			value->size = type->size;
			value->is_signed = type->is_signed;
			return 0;
		}
	}
	return error_set(error, -EINVAL,
			 "unknown type '%s': expected i8 to i64, u8 to u64, str or chars", text);
}

static int argument_parse(struct probe_value *value, const char *text, struct error *error)
{
	char *end;
	long number;

	if (strncmp(text, "arg", 3) != 0 || !isdigit((unsigned char)text[3]))
		return error_set(error, -EINVAL,
				 "'%s' is no argument: expected arg0, arg1@16 or arg2:str, say",
				 text);
	number = strtol(text + 3, &end, 10);
	if (number > PROBE_MAX_ARGUMENT)
		return error_set(error, -EINVAL, "'%s' is past arg%d, the last that can be read",
				 text, PROBE_MAX_ARGUMENT);
	value->argument = number;
	while (*end == '@') {
		const char *start = end + 1;
		bool is_hex = !strncasecmp(start + (*start == '-'), "0x", 2);
		long long offset = strtoll(start, &end, is_hex ? 16 : 10);

		if (end == start || offset < INT32_MIN || offset > INT32_MAX)
			return error_set(error, -EINVAL,
					 "in '%s', '@' must be followed by an offset in bytes",
					 text);
		if (value->depth == PROBE_MAX_DEPTH)
			return error_set(error, -EINVAL, "'%s' follows more than %d pointers", text,
					 PROBE_MAX_DEPTH);
		value->offsets[value->depth++] = (int32_t)offset;
	}
	if (*end == ':')
		return type_parse(value, end + 1, error);
	return *end ? error_set(error, -EINVAL, "in '%s', expected '@OFFSET' or ':TYPE' at '%s'",
				text, end) :
		      0;
}

static int value_parse(struct probe_value *value, const struct probe_point *point, const char *text,
		       struct error *error)
{
	*value = (struct probe_value){ .source = VALUE_ARGUMENT };
	if (!strcmp(text, "thread"))
		value->source = VALUE_THREAD;
	else if (!strcmp(text, "process"))
		value->source = VALUE_PROCESS;
	else if (!point->file && point->provider)
		*value = (struct probe_value){ .source = VALUE_FIELD, .field = text };
	else
		return argument_parse(value, text, error);
	return 0;
}

/* Cut *@text at the first @separator that is not inside a C++ name's brackets. */
static char *part_take(char **text, const char *separator)
{
	char *start = *text;
	int depth = 0;

	*text = NULL;
	for (char *at = start; *at; at++) {
		if (depth <= 0 && !strncmp(at, separator, strlen(separator))) {
			*at = '\0';
			*text = at + strlen(separator);
			break;
		}
		depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
	}
	return start;
}

/* The colon that ends a file's name, as those of "shop::run" and "run[abi:cxx11]" do not. */
static char *file_end(char *text)
{
	char *colon = text + strcspn(text, ":[");

	return *colon == ':' && colon[1] != ':' ? colon : NULL;
}

static int name_parse(struct probe_point *point, char *text, struct error *error)
{
	char *colon;

	point->name = text;
	if (!*text)
		return error_set(error, -EINVAL, "a function's name is missing");
	if (strncmp(text, USDT, strlen(USDT)) != 0 || text[strlen(USDT)] == ':')
		return 0;
	point->provider = text + strlen(USDT);
	colon = strchr(point->provider, ':');
	if (!colon || !colon[1])
		return error_set(error, -EINVAL, "'%s' is not of the form usdt:PROVIDER:NAME",
				 text);
	*colon = '\0';
	point->name = colon + 1;
	return 0;
}

static int points_parse(struct probe_spec *spec, char *text, struct error *error)
{
	struct probe_point *begin = &spec->points[0], *end = &spec->points[1];
	char *colon = file_end(text);
	int err;

	if (python_spec_is_meant(text))
		return python_spec_parse_point(spec, text, error);
	if (kernel_spec_is_meant(text))
		return kernel_spec_parse_points(spec, text, error);
	if (!colon || colon == text || !strncmp(text, USDT, strlen(USDT)))
		return error_set(error, -EINVAL,
				 "'%s' lacks its file: expected FILE:FUNCTION, such as ./app:run",
				 text);
	*colon = '\0';
	begin->file = end->file = text;
	text = colon + 1;
	err = name_parse(begin, part_take(&text, ".."), error);
	spec->point_count = text ? 2 : 1;
	if (!err && !text && begin->provider)
		return error_set(
			error, -EINVAL,
			"a USDT probe is one moment: add '..usdt:PROVIDER:NAME' for the end");
	if (err || !text)
		return err;

	colon = strncmp(text, USDT, strlen(USDT)) != 0 ? file_end(text) : NULL;
	if (colon == text)
		return error_set(error, -EINVAL, "the file's name is missing before '%s'", text);
	if (colon) {
		*colon = '\0';
		end->file = text;
		text = colon + 1;
	}
	err = name_parse(end, part_take(&text, ".."), error);
	return !err && text ? error_set(error, -EINVAL, "'..' may come only once") : err;
}

static int name_check(const char *what, const char *name, struct error *error)
{
	if (!*name || strlen(name) > NAMES_MAX_LENGTH)
		return error_set(error, -EINVAL, "the %s's name must have 1 to %d bytes", what,
				 NAMES_MAX_LENGTH);
	return 0;
}

static int refuse_repeat(const char *key, struct error *error)
{
	return error_set(error, -EINVAL, "%s= is given twice; keep one", key);
}

static int setting_parse(struct probe_spec *spec, char *text, struct error *error)
{
	struct probe_point *point = &spec->points[!strncmp(text, "end-", 4)];
	const char *key = strsep(&text, "="), *which = key + 4 * (point - spec->points);
	struct probe_value *value = *which == 'f' ? &point->frame : &point->stream;

	if (!text && !strcmp(key, "reused")) {
		spec->reused = true;
		return 0;
	}
	if (!text && !strcmp(key, "serial")) {
		spec->serial = true;
		return 0;
	}
	if (text && !strcmp(key, "pipeline")) {
		if (spec->pipeline)
			return refuse_repeat(key, error);
		spec->pipeline = text;
		return name_check("pipeline", text, error);
	}
	if (!text || (strcmp(which, "frame") != 0 && strcmp(which, "stream") != 0))
		return error_set(
			error, -EINVAL,
			"unknown setting '%s': expected frame=, stream=, end-frame=, end-stream=, pipeline=, reused or serial",
			key);
	if (point == spec->points + spec->point_count)
		return error_set(error, -EINVAL, "'%s' needs a second function, after '..'", key);
	return value->source ? refuse_repeat(key, error) : value_parse(value, point, text, error);
}

static int spec_parse(struct probe_spec *spec, struct error *error)
{
	struct probe_point *begin = &spec->points[0], *end = &spec->points[1];
	char *text = spec->text;
	int err;

	if (text[strcspn(text, "=:")] != '=')
		return error_set(error, -EINVAL,
				 "the stage's name is missing: expected NAME=FILE:FUNCTION");
	spec->module = strsep(&text, "=");
	err = name_check("stage", spec->module, error) ?:
		      points_parse(spec, part_take(&text, ","), error);
	while (!err && text)
		err = setting_parse(spec, strsep(&text, ","), error);
	if (err)
		return err;
	if ((end->frame.source && !begin->frame.source) ||
	    (end->stream.source && !begin->stream.source))
		return error_set(error, -EINVAL,
				 "end-frame= needs frame=, and end-stream= needs stream=");
	if (spec->serial && (spec->point_count == 1 || begin->frame.source))
		return error_set(error, -EINVAL, "'serial' is for two points with no frame=");
	if (!end->frame.source)
		end->frame = begin->frame;
	if (!end->stream.source)
		end->stream = begin->stream;
	if (spec->is_python)
		return python_spec_check(spec, error);
	return begin->file ? 0 : kernel_spec_check(spec, error);
}

static bool name_is_taken(const struct probe_spec *specs, unsigned int count,
			  const struct probe_spec *spec)
{
	for (unsigned int i = 0; i < count; i++)
		if (!strcmp(specs[i].module, spec->module) &&
		    !strcmp(specs[i].pipeline, spec->pipeline))
			return true;
	return false;
}

int probe_list_parse(void *field, const char *text, struct error *error)
{
	struct probe_list *list = field;
	struct probe_spec spec = { .module = "" };
	int err;

	if (list->count + list->kernel_count + list->python_count == PROBE_MAX_SPECS)
		return error_set(error, -E2BIG, "more than %d probes", PROBE_MAX_SPECS);
	spec.text = strdup(text);
	if (!spec.text)
		return error_no_memory(error);
	err = spec_parse(&spec, error);
	spec.pipeline = spec.pipeline ?: spec.is_python ? "" : DEFAULT_PIPELINE;
	if (!err && (name_is_taken(list->specs, list->count, &spec) ||
		     name_is_taken(list->kernel_specs, list->kernel_count, &spec) ||
		     name_is_taken(list->python_specs, list->python_count, &spec)))
		err = error_set(error, -EINVAL, "another probe is called '%s' too", spec.module);
	if (err)
		free(spec.text);
	else if (spec.is_python)
		list->python_specs[list->python_count++] = spec;
	else if (!spec.points[0].file)
		list->kernel_specs[list->kernel_count++] = spec;
	else
		list->specs[list->count++] = spec;
	return err;
}

void probe_list_release(struct probe_list *list)
{
	while (list->count)
		free(list->specs[--list->count].text);
	while (list->kernel_count)
		free(list->kernel_specs[--list->kernel_count].text);
	while (list->python_count)
		free(list->python_specs[--list->python_count].text);
}
