// SPDX-License-Identifier: MIT
#include "formats/number.h"

#include <inttypes.h>
#include <math.h>

#include "kselftest_harness.h"
#include "store/seeded.h"

/* Print with both, and leave the two texts in @ours and @theirs. */
#define PRINT_BOTH(print, format, value)               \
	char ours[32] = "", theirs[32];                \
	FILE *out = fmemopen(ours, sizeof(ours), "w"); \
	print(out, value);                             \
	fclose(out);                                   \
	snprintf(theirs, sizeof(theirs), format, value)

TEST(counts_are_printed_as_printf_does)
{
	for (int shift = 0; shift < 64; shift++) {
		uint64_t count =
			shift % 2 ? UINT64_MAX >> shift : (UINT64_MAX >> shift) / 100 * 100;
		PRINT_BOTH(number_print_count, "%" PRIu64, count);

		ASSERT_STREQ(theirs, ours);
	}
}

TEST(reals_are_printed_as_printf_does)
{
	/* Of fourteen digits, so that one in ten is next to a tie. */
	for (int i = 0; i < 20000; i++) {
		uint64_t digits = i % 4 ? random_below(100000000000000) : random_below(1000);
		double value =
			(double)digits * pow(10, (int)random_below(24) - 20) * (i % 50 ? 1 : -1);
		PRINT_BOTH(number_print_real, "%.13g", value);

		ASSERT_STREQ(theirs, ours);
	}
}

TEST(reals_next_to_a_power_of_ten_are_printed_as_printf_does)
{
	for (int exponent = -8; exponent < 20; exponent++) {
		double power = pow(10, exponent);
		double values[] = { power, nextafter(power, 0), nextafter(power, INFINITY),
				    power * (1 - 4e-14), power * (1 - 6e-14) };

		for (int i = 0; i < 5; i++) {
			PRINT_BOTH(number_print_real, "%.13g", values[i]);

			ASSERT_STREQ(theirs, ours);
		}
	}
}

TEST_HARNESS_MAIN
