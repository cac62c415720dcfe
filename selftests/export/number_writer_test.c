// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "formats/export/number_writer.h"
#include "kselftest_harness.h"
#include "store/seeded.h"

static bool writes_as_printf(int64_t value)
{
	static struct number_writer numbers;
	char expected[32];

	numbers.used = 0;
	number_writer_signed(&numbers, value);
	return numbers.used == (size_t)sprintf(expected, "%" PRId64, value) &&
	       !memcmp(numbers.buffer, expected, numbers.used);
}

TEST(numbers_are_written_as_printf_writes_them)
{
	ASSERT_TRUE(writes_as_printf(INT64_MIN) && writes_as_printf(INT64_MAX));
	for (int64_t value = 0; value < 10000; value++)
		ASSERT_TRUE(writes_as_printf(value) && writes_as_printf(value * 10001));
	for (int64_t power = 1; power <= INT64_MAX / 10; power *= 10)
		ASSERT_TRUE(writes_as_printf(power * 10 - 1) && writes_as_printf(power * 10));
	for (int i = 0; i < 100000; i++)
		ASSERT_TRUE(writes_as_printf((int64_t)random_next() >> i % 64));
}

TEST_HARNESS_MAIN
