// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <errno.h>

#include "base/util.h"
#include "kselftest_harness.h"

struct example {
	const char *text;
	int64_t value; /* or a negative errno */
};

static int64_t parsed(int (*parse)(const char *, int64_t *), const char *text)
{
	int64_t value = 0;

	return parse(text, &value) ?: value;
}

TEST(times_take_a_unit_or_are_seconds)
{
	static const struct example examples[] = {
		{ "500ms", 500000000 },
		{ "2s", 2000000000 },
		{ "10m", 600000000000 },
		{ "1h", 3600000000000 },
		{ "30d", 2592000000000000 },
		{ "1.5", 1500000000 },
		{ ".25 us", 250 },
		{ "0", 0 },
		{ "0.5d", 43200000000000 },
		{ "20000000.000000001", 20000000000000001 },
		{ "", -EINVAL },
		{ ".", -EINVAL },
		{ "-1", -EINVAL },
		{ "1.2.3", -EINVAL },
		{ "5M", -EINVAL },
		{ "1e3", -EINVAL },
		{ "nan", -EINVAL },
		{ "ms", -EINVAL },
		{ "99999d", -ERANGE },
		{ "99999999999999999999ns", -ERANGE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		EXPECT_EQ(examples[i].value, parsed(units_parse_time, examples[i].text));
}

TEST(sizes_are_powers_of_1024_in_any_spelling)
{
	static const struct example examples[] = {
		{ "4096", 4096 },	{ "1k", 1024 },
		{ "200MB", 209715200 }, { "1.5MiB", 1572864 },
		{ "8gib", 8589934592 }, { "1iB", -EINVAL },
		{ "1 X", -EINVAL },	{ "9999999999G", -ERANGE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		EXPECT_EQ(examples[i].value, parsed(units_parse_size, examples[i].text));
}

TEST(rounding_up_never_adds_a_digit)
{
	EXPECT_STREQ("999 ns", units_time(999.4).text);
	EXPECT_STREQ("1.00 us", units_time(999.6).text);
	EXPECT_STREQ("10.0 ms", units_time(9996000).text);
	EXPECT_STREQ("100 ms", units_time(99960000).text);
	EXPECT_STREQ("1.00k", units_number(999.9).text);
	EXPECT_STREQ("1.50 MiB", units_size(1572864).text);
}

TEST(counts_are_exact)
{
	EXPECT_STREQ("0", units_count(0).text);
	EXPECT_STREQ("100,000", units_count(100000).text);
	EXPECT_STREQ("18,446,744,073,709,551,615", units_count(UINT64_MAX).text);
}

TEST_HARNESS_MAIN
