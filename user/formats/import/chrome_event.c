// SPDX-License-Identifier: MIT
#include "formats/import/chrome_event.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "formats/dialect.h"
#include "model/event.h"

#define MAX_EXPONENT 400
#define MAX_SAFE_DIGITS 18

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *text)
{
	while (is_digit(*text))
		text++;
	return text;
}

static bool append_digit(uint64_t *number, char digit)
{
	return !__builtin_mul_overflow(*number, 10, number) &&
	       !__builtin_add_overflow(*number, digit - '0', number);
}

static bool parse_exponent(const char *text, long *exponent)
{
	char *end;

	*exponent = 0;
	if (*text != 'e' && *text != 'E')
		return !*text;
	*exponent = strtol(text + 1, &end, 10);
	*exponent = MAX(MIN(*exponent, MAX_EXPONENT), -MAX_EXPONENT);
	return end > text + 1 && !*end;
}

/*
 * The fast path, for nearly every number: it has no sign, no exponent, no more decimals than
 * @power, and too few digits to overflow. Returns false for any other.
 */
static bool plain_decimal(const char *text, int power, int64_t *value)
{
	const char *at = text;
	uint64_t size = 0;

	while (is_digit(*at))
		size = 10 * size + (*at++ - '0');
	if (at == text || at - text + power > MAX_SAFE_DIGITS)
		return false;
	if (*at == '.')
		for (at++; is_digit(*at) && power; power--)
			size = 10 * size + (*at++ - '0');
	if (*at)
		return false;
	while (power--)
		size *= 10;
	*value = (int64_t)size;
	return true;
}

static bool any_decimal(const char *text, int power, int64_t *value)
{
	bool negative = *text == '-';
	const char *digit = text + negative, *point = skip_digits(digit);
	const char *end = *point == '.' ? skip_digits(point + 1) : point;
	uint64_t size = 0;
	long whole;

	if (point == digit || !parse_exponent(end, &whole))
		return false;
	for (whole += point - digit + power; whole >= 0; whole--) {
		char next;

		digit += digit == point && digit < end;
		next = digit < end ? *digit++ : '0';
		if (whole ? !append_digit(&size, next) :
			    __builtin_add_overflow(size, next >= '5', &size))
			return false;
	}
	if (size > (uint64_t)INT64_MAX + negative)
		return false;
	*value = negative ? -size : size;
	return true;
}

bool chrome_decimal(const char *text, int power, int64_t *value)
{
	return plain_decimal(text, power, value) || any_decimal(text, power, value);
}

/* This avoids strtod(), whose decimal point depends on the calling program's locale. */
bool chrome_real(const char *text, double *value, int *decimals)
{
	double scale = 1e9;
	int64_t scaled;

	for (*decimals = 9; !chrome_decimal(text, *decimals, &scaled); --*decimals) {
		if (!*decimals)
			return false;
		scale /= 10;
	}
	*value = (double)scaled / scale;
	for (; *decimals && scaled % 10 == 0; --*decimals)
		scaled /= 10;
	return true;
}

bool chrome_time(const struct chrome_event *event, enum chrome_field field, int64_t *ns)
{
	int64_t value;

	if (!chrome_has(event, field) || !chrome_decimal(event->values[field].text, 3, &value) ||
	    value < -EVENT_TIME_LIMIT || value > EVENT_TIME_LIMIT)
		return false;
	*ns = value;
	return true;
}

bool chrome_integer(const struct chrome_event *event, enum chrome_field field, int64_t *value)
{
	return chrome_has(event, field) && chrome_decimal(event->values[field].text, 0, value);
}

bool chrome_is_own(const struct chrome_event *event)
{
	return !strncmp(chrome_text(event, CHROME_cat), CHROME_OWN_CATEGORY,
			strlen(CHROME_OWN_CATEGORY));
}

bool chrome_is_span(const struct chrome_event *event)
{
	char phase = *chrome_text(event, CHROME_ph);

	return phase && strchr("XBEbeSF", phase);
}

ssize_t chrome_cnstream_stream(const struct chrome_event *event)
{
	const struct chrome_value *cat = &event->values[CHROME_cat];
	const struct chrome_value *pid = &event->values[CHROME_pid];
	const struct chrome_value *name = &event->values[CHROME_name];
	const char *tail;

	if (chrome_has(event, CHROME_tid) || !chrome_is_string(event, CHROME_pid) ||
	    !chrome_has(event, CHROME_cat) || !chrome_has(event, CHROME_name) ||
	    cat->length < pid->length + name->length + 2)
		return -1;
	tail = cat->text + cat->length - name->length - pid->length - 2;
	if (tail[0] != '_' || memcmp(tail + 1, pid->text, pid->length) != 0 ||
	    tail[pid->length + 1] != '_' || strcmp(tail + pid->length + 2, name->text) != 0)
		return -1;
	return tail - cat->text;
}

bool chrome_is_cnstream(const struct chrome_event *event)
{
	char phase = *chrome_text(event, CHROME_ph);
	int64_t key;

	return (phase == 'b' || phase == 'e') && chrome_cnstream_stream(event) >= 0 &&
	       chrome_integer(event, CHROME_id, &key);
}
