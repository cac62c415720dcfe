// SPDX-License-Identifier: MIT
/* Parses and prints the value of one option. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cli/option.h"

static int parse_number(const char *text, int64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoll(text, &end, 10);
	return end == text || *end ? -EINVAL : -errno;
}

struct units_text option_quantity(const struct option_spec *spec, int64_t value)
{
	static const struct unit {
		int64_t size;
		const char *name;
	} times[] = { { 86400 * NS_PER_S, "d" },
		      { 3600 * NS_PER_S, "h" },
		      { 60 * NS_PER_S, "m" },
		      { NS_PER_S, "s" },
		      { NS_PER_MS, "ms" },
		      { NS_PER_US, "us" },
		      { 1, "ns" } },
	  sizes[] = { { 1 << 30, "G" }, { 1 << 20, "M" }, { 1 << 10, "K" }, { 1, "" } };
	const struct unit *unit = spec->type == OPTION_TIME && value ? times : sizes;
	struct units_text quantity;

	while (unit->size > 1 && (spec->type == OPTION_NUMBER || !value || value % unit->size))
		unit++;
	snprintf(quantity.text, sizeof(quantity.text), "%" PRId64 "%s", value / unit->size,
		 unit->name);
	return quantity;
}

int option_parse_boolean(const char *text)
{
	static const char *const words[] = { "false", "true", "off", "on", "no", "yes", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return (int)(i % 2);
	return -EINVAL;
}

static int set_quantity(const struct option_spec *spec, int64_t *field, const char *text,
			struct error *error)
{
	static const struct {
		int (*parse)(const char *text, int64_t *value);
		const char *example;
	} types[] = {
		[OPTION_NUMBER] = { parse_number, "a whole number" },
		[OPTION_TIME] = { units_parse_time, "a time such as 500ms, 2s, 10m or 1h" },
		[OPTION_SIZE] = { units_parse_size, "a size such as 512K, 16M or 1G" },
	};
	int status = types[spec->type].parse(text, field);

	if (status == -EINVAL && spec->maximum)
		return error_set(error, status, "give %s, from %s to %s", types[spec->type].example,
				 option_quantity(spec, spec->minimum).text,
				 option_quantity(spec, spec->maximum).text);
	if (status == -EINVAL)
		return error_set(error, status, "give %s", types[spec->type].example);
	if (spec->maximum && (status || *field < spec->minimum || *field > spec->maximum))
		return error_set(error, -ERANGE, "give from %s to %s",
				 option_quantity(spec, spec->minimum).text,
				 option_quantity(spec, spec->maximum).text);
	if (status)
		return error_set(error, status, "that is too large");
	if (*field < spec->minimum)
		return error_set(error, -ERANGE, "give at least %s",
				 option_quantity(spec, spec->minimum).text);
	return 0;
}

static int set_choice(const char *const *choices, int *field, const char *text, struct error *error)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(list);
		const char *joint = choices[i + 1] ? ", " : " or ";

		if (!strcmp(text, choices[i])) {
			*field = i;
			return 0;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? joint : "", choices[i]);
	}
	return error_set(error, -EINVAL, "choose %s", list);
}

int option_set(const struct option_spec *spec, void *settings, const char *text,
	       struct error *error)
{
	void *field = (char *)settings + spec->offset;

	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)field = option_parse_boolean(text) > 0;
		return option_parse_boolean(text) < 0 ?
			       error_set(error, -EINVAL, "give on or off") :
			       0;
	case OPTION_TEXT:
		*(const char **)field = text;
		if (!*text)
			return error_set(error, -EINVAL, "give a value that is not empty");
		return spec->parse ? spec->parse(field, text, error) : 0;
	case OPTION_CHOICE:
		return set_choice(spec->choices, field, text, error);
	case OPTION_NUMBER:
	case OPTION_TIME:
	case OPTION_SIZE:
		return set_quantity(spec, field, text, error);
	default:
		return spec->parse(field, text, error);
	}
}
