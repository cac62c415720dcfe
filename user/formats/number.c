// SPDX-License-Identifier: MIT
#include "formats/number.h"

#include <math.h>

#include "base/util.h"

#define DIGITS 13
/* "%g" writes an exponent for a value below ten to this. */
#define LEAST_PLAIN_EXPONENT (-4)
#define LEAST_EXPONENT (-5)

static const double powers[] = { 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e0,  1e1,  1e2,	 1e3,  1e4,  1e5,
				 1e6,  1e7,  1e8,  1e9,	 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16 };

double number_power(int exponent)
{
	size_t index = exponent - LEAST_EXPONENT;

	return index < ARRAY_SIZE(powers) ? powers[index] : pow(10, exponent);
}

int number_exponent(double value)
{
	int index = 0;

	if (value < powers[0] || value >= powers[ARRAY_SIZE(powers) - 1])
		return (int)fmin(floor(log10(value)), 400);
	while (powers[index + 1] <= value)
		index++;
	return index + LEAST_EXPONENT;
}

/*
 * Print @number with its last @decimals digits behind a point, and no zeroes at the end of those.
 */
static void print_fixed(FILE *out, uint64_t number, int decimals)
{
	char text[24], *end = text + sizeof(text), *start = end;

	for (; decimals && number % 10 == 0; decimals--)
		number /= 10;
	do {
		*--start = (char)('0' + number % 10);
		number /= 10;
		if (--decimals == 0)
			*--start = '.';
	} while (number || decimals >= 0);
	fwrite(start, 1, end - start, out);
}

void number_print_count(FILE *out, uint64_t count)
{
	print_fixed(out, count, 0);
}

void number_print_real(FILE *out, double value)
{
	if (value >= number_power(LEAST_PLAIN_EXPONENT) && value < number_power(DIGITS - 1)) {
		int decimals = DIGITS - 1 - number_exponent(value);
		double scaled = value * number_power(decimals), whole = rint(scaled);

		/* The product is off by 0.001 at most, which matters only this near to a tie. */
		if (fabs(scaled - whole) < 0.49) {
			print_fixed(out, (uint64_t)whole, decimals);
			return;
		}
	}
	fprintf(out, "%.*g", DIGITS, value);
}
