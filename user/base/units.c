// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

/* About 73 years, so that a time can be added to any clock reading. */
#define UNITS_LIMIT (1LL << 61)

struct unit {
	const char *name;
	int64_t scale;
};

static const struct unit typed_times[] = {
	{ "", NS_PER_S },
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "\u00b5s", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_S },
	{ "m", 60 * NS_PER_S },
	{ "min", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{ "d", 86400 * NS_PER_S },
	{ NULL, 0 },
};

static const struct unit typed_sizes[] = {
	{ "", 1 },	    { "B", 1 },	       { "K", 1 << 10 },   { "KB", 1 << 10 },
	{ "KiB", 1 << 10 }, { "M", 1 << 20 },  { "MB", 1 << 20 },  { "MiB", 1 << 20 },
	{ "G", 1 << 30 },   { "GB", 1 << 30 }, { "GiB", 1 << 30 }, { NULL, 0 },
};

/* In integers throughout, since a double cannot hold a long time to the nanosecond. */
static int scale_number(const char *text, const char *end, int64_t scale, int64_t *result)
{
	int64_t whole = 0, part = 0;

	for (; isdigit((unsigned char)*text); text++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *text - '0', &whole))
			return -ERANGE;
	while (--end > text) {
		if (*end == '.')
			return -EINVAL;
		part = (part + (*end - '0') * scale) / 10;
	}
	if (whole >= UNITS_LIMIT / scale)
		return -ERANGE;
	*result = whole * scale + part;
	return 0;
}

static int parse(const char *text, const struct unit *unit,
		 int (*compare)(const char *, const char *), int64_t *result)
{
	const char *end = text + strspn(text, "0123456789.");

	if (text + strspn(text, ".") == end)
		return -EINVAL;
	for (; unit->name; unit++)
		if (!compare(end + (*end == ' '), unit->name))
			return scale_number(text, end, unit->scale, result);
	return -EINVAL;
}

int units_parse_time(const char *text, int64_t *ns)
{
	return parse(text, typed_times, strcmp, ns);
}

int units_parse_size(const char *text, int64_t *bytes)
{
	return parse(text, typed_sizes, strcasecmp, bytes);
}

/*
 * Print @value in the smallest unit that needs at most three digits. With @whole, the first unit in
 * the list is printed without a fraction, as in "850 ns".
 */
static struct units_text print(double value, const struct unit *unit, int whole)
{
	struct units_text result;
	double size;

	for (; unit[1].name && fabs(value) / unit->scale >= 999.5; unit++)
		whole = 0;
	value /= unit->scale;
	size = fabs(value);
	snprintf(result.text, sizeof(result.text), "%.*f%s",
		 whole ? 0 : (size < 9.995) + (size < 99.95), value, unit->name);
	return result;
}

struct units_text units_time(double ns)
{
	static const struct unit units[] = {
		{ " ns", 1 },
		{ " us", NS_PER_US },
		{ " ms", NS_PER_MS },
		{ " s", NS_PER_S },
		{ " min", 60 * NS_PER_S },
		{ " h", 3600 * NS_PER_S },
		{ " d", 86400 * NS_PER_S },
		{ NULL, 0 },
	};

	return print(ns, units, 1);
}

struct units_text units_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ " B", 1 },	     { " KiB", 1 << 10 },   { " MiB", 1 << 20 },
		{ " GiB", 1 << 30 }, { " TiB", 1LL << 40 }, { NULL, 0 },
	};

	return print(bytes, units, 1);
}

struct units_text units_number(double value)
{
	static const struct unit units[] = {
		{ "", 1 },	     { "k", 1000 },	     { "M", 1000000 },
		{ "G", 1000000000 }, { "T", 1000000000000 }, { NULL, 0 },
	};

	return print(value, units, 0);
}

struct units_text units_count(uint64_t count)
{
	struct units_text result = { "" };
	char digits[24], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}
