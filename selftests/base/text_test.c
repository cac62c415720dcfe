// SPDX-License-Identifier: MIT
#include "base/text.h"

#include "kselftest_harness.h"

static char shown[256];

static const char *fitted(const char *text, int columns)
{
	FILE *out = fmemopen(shown, sizeof(shown), "w");

	text_print_fitted(out, text, columns);
	fclose(out);
	return shown;
}

TEST(nothing_that_a_terminal_obeys_gets_through)
{
	EXPECT_STREQ("\\x1b[2J\\x0a\\x7f", fitted("\033[2J\n\177", 99));
	EXPECT_STREQ("\\u009b", fitted("\xc2\x9b", 99));
	EXPECT_STREQ("\\u202e", fitted((const char[]){ '\xe2', '\x80', '\xae', 0 }, 99));
}

TEST(malformed_utf8_is_shown_byte_by_byte)
{
	EXPECT_STREQ("\\xc0\\xaf", fitted("\xc0\xaf", 99));
	EXPECT_STREQ("\\xed\\xa0\\x80", fitted("\xed\xa0\x80", 99));
	EXPECT_STREQ("\\xf4\\x90\\x80\\x80", fitted("\xf4\x90\x80\x80", 99));
	EXPECT_STREQ("\\xe6\\xa4", fitted("\xe6\xa4", 99));
}

TEST(width_is_in_columns)
{
	EXPECT_EQ(4, text_width("\u691c\u51fa"));
	EXPECT_EQ(4, text_width("cafe\u0301"));
	EXPECT_EQ(4, text_width("\033"));
}

TEST(a_long_name_keeps_both_ends_and_whole_characters)
{
	EXPECT_STREQ("rtsp..am12", fitted("rtsp://example/cam12", 10));
	EXPECT_STREQ("\u4e00..\u56db\u4e94", fitted("\u4e00\u4e8c\u4e09\u56db\u4e94", 9));
}

TEST(wrapping_breaks_at_spaces_and_within_a_word_too_long)
{
	FILE *out = fmemopen(shown, sizeof(shown), "w");

	text_print_wrapped(out, "one two three abcdefghijk", 0, 2, 8);
	fclose(out);
	EXPECT_STREQ("one two\n  three\n  abcdef\n  ghijk\n", shown);
}

TEST_HARNESS_MAIN
