// SPDX-License-Identifier: MIT
#include "analysis/what_if/request.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "base/units.h"
#include "base/util.h"

#define MAX_FACTOR 1e6
#define DIGITS "0123456789"

/* The length of the decimal number that @text starts with, or zero. */
static size_t number_length(const char *text)
{
	size_t whole = strspn(text, DIGITS),
	       fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;

	return whole + (fraction ? 1 + fraction : 0);
}

/*
 * strtod() would follow the caller's locale, and a time without a unit is just a number of seconds.
 */
static double number_value(const char *text, size_t length)
{
	char number[32];
	int64_t ns;

	if (length >= sizeof(number))
		return -1;
	snprintf(number, sizeof(number), "%.*s", (int)length, text);
	return units_parse_time(number, &ns) ? -1 : (double)ns / NS_PER_S;
}

static int amount_parse(struct what_if_change *change, const char *text, struct error *error)
{
	size_t length = number_length(text);
	const char *unit = text + length;
	int64_t ns;

	change->value = number_value(text, length);
	if (length && !strcmp(unit, "x")) {
		change->kind = WHAT_IF_SPEED;
		if (change->value < 1 / MAX_FACTOR || change->value > MAX_FACTOR)
			return error_set(
				error, -EINVAL,
				"give a speed above 0 and up to a million, such as 2x or 0.5x");
	} else if (length && (!strcmp(unit, "workers") || !strcmp(unit, "worker"))) {
		change->kind = WHAT_IF_WORKERS;
		if (change->value < 1 || change->value > WHAT_IF_MAX_WORKERS || strchr(text, '.'))
			return error_set(error, -EINVAL,
					 "give a whole number of workers from 1 to %d",
					 WHAT_IF_MAX_WORKERS);
	} else if (length && *unit && !units_parse_time(text, &ns)) {
		change->kind = WHAT_IF_TIME;
		change->value = (double)ns;
	} else {
		return error_set(
			error, -EINVAL,
			"give a speed, a time or workers, as in detect=2x, detect=8ms or detect=3workers");
	}
	return 0;
}

int what_if_request_add(struct what_if_request *request, const char *text, struct error *error)
{
	struct what_if_change *change = &request->changes[request->count];
	const char *sign = strrchr(text, '=');
	int err;

	if (request->count == WHAT_IF_MAX_CHANGES)
		return error_set(
			error, -E2BIG,
			"give at most %d changes; a pattern such as 'detect*' names several stages",
			WHAT_IF_MAX_CHANGES);
	if (!sign || sign == text)
		return error_set(
			error, -EINVAL,
			"give a stage and a change, as in detect=2x, detect=8ms or detect=3workers");
	if (strchr(text, '=') != sign && strchr(strchr(text, '='), ','))
		return error_set(
			error, -EINVAL,
			"give a change of its own for each stage, by repeating the option");
	if ((size_t)(sign - text) >= sizeof(change->stage))
		return error_set(error, -EINVAL, "the stage's name is too long");
	snprintf(change->stage, sizeof(change->stage), "%.*s", (int)(sign - text), text);
	err = amount_parse(change, sign + 1, error);
	request->count += !err;
	return err;
}

bool what_if_change_matches(const struct what_if_change *change, const struct stage_name *stage)
{
	char name[sizeof(change->stage)];

	if (!stage->module)
		return false;
	if (pattern_matches(change->stage, stage->module))
		return true;
	/*
	 * A pattern such as "cam*" is for modules, and not for all of a pipeline called "cameras".
	 */
	if (!strchr(change->stage, '/'))
		return false;
	snprintf(name, sizeof(name), "%s/%s", stage->pipeline, stage->module);
	if (pattern_matches(change->stage, name))
		return true;
	snprintf(name, sizeof(name), "%s/%s", stage->module, stage->process);
	return pattern_matches(change->stage, name);
}
