// SPDX-License-Identifier: MIT
/* The bytes are what the GNU assembler makes of the instructions and directives beside them. */
#include "kselftest_harness.h"
#include "source/stacks/arm_rule.h"

#define EXPECT_PLACE(place, expected_base, expected_offset) \
	do {                                                \
		EXPECT_EQ(expected_base, (place).base);     \
		EXPECT_EQ(expected_offset, (place).offset); \
	} while (0)

TEST(a_table_entry_gives_the_frame_and_the_return_address)
{
	/* .save {r4-r7, lr}; .pad #20 */
	const uint32_t words[] = { 0x810104a3, 0x8400b0b0 };
	struct frame_rule rule;

	ASSERT_TRUE(arm_rule_from_table(words, 2, false, &rule));
	EXPECT_PLACE(rule.frame, STACK_SP, 40);
	EXPECT_PLACE(rule.saved[STACK_PC], BASE_FRAME, -4);
	EXPECT_PLACE(rule.saved[STACK_THUMB_FP], BASE_FRAME, -8);
}

TEST(a_long_entry_may_count_from_the_frame_pointer)
{
	/* .save {r7, lr}; .vsave {d8-d9}; .pad #8; .setfp r7, sp */
	const uint32_t words[] = { 0x81019701, 0xc9818408 };
	struct frame_rule rule;

	ASSERT_TRUE(arm_rule_from_table(words, 2, false, &rule));
	EXPECT_PLACE(rule.frame, STACK_THUMB_FP, 32);
	EXPECT_PLACE(rule.saved[STACK_PC], BASE_FRAME, -4);
	EXPECT_FALSE(arm_rule_from_table(words, 1, true, &rule));
}

TEST(a_thumb_prologue_counts_only_as_far_as_it_has_run)
{
	/* push.w {r4-r8, lr}; vpush {d8}; mov r4, r0; sub.w sp, sp, #1024 */
	const uint8_t code[] = { 0x2d, 0xe9, 0xf0, 0x41, 0x2d, 0xed, 0x02,
				 0x8b, 0x04, 0x46, 0xad, 0xf5, 0x80, 0x6d };

	EXPECT_PLACE(arm_rule_from_prologue(code, sizeof(code), true).frame, STACK_SP, 1056);
	EXPECT_PLACE(arm_rule_from_prologue(code, 4, true).saved[STACK_PC], BASE_FRAME, -4);
	EXPECT_EQ(BASE_UNCHANGED, arm_rule_from_prologue(code, 0, true).saved[STACK_PC].base);
	EXPECT_EQ(0, arm_rule_find_prologue(code, sizeof(code), true));
}

TEST(a_prologue_that_sets_up_a_frame_pointer_counts_from_that)
{
	/* push {r7, lr}; sub sp, #16; add r7, sp, #8 */
	const uint8_t code[] = { 0x80, 0xb5, 0x84, 0xb0, 0x02, 0xaf };

	EXPECT_PLACE(arm_rule_from_prologue(code, sizeof(code), true).frame, STACK_THUMB_FP, 16);
}

TEST(an_arm_prologue_gives_the_frame)
{
	/* push {r4, fp, lr}; sub sp, sp, #4096 */
	const uint8_t code[] = { 0x10, 0x48, 0x2d, 0xe9, 0x01, 0xda, 0x4d, 0xe2 };
	struct frame_rule rule = arm_rule_from_prologue(code, sizeof(code), false);

	EXPECT_PLACE(rule.frame, STACK_SP, 4108);
	EXPECT_PLACE(rule.saved[STACK_FP], BASE_FRAME, -8);
}

TEST_HARNESS_MAIN
