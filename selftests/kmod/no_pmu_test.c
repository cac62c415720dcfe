// SPDX-License-Identifier: MIT
/* For the guests that have no PMU. */
#include <stagetrace.h>

#include "guest.h"

TEST(cpu_cycles_are_an_error_from_the_module)
{
	drivers_unload();
	EXPECT_EQ(-EOPNOTSUPP, counter_open(STAGETRACE_COUNTER_TASK, 0, 0));
	EXPECT_EQ(-EOPNOTSUPP, counter_open(STAGETRACE_COUNTER_CPU, 1, 0));
}

TEST(cpu_cycles_are_an_error_from_the_library)
{
	stagetrace_cycles_t *counter;

	drivers_unload();
	EXPECT_EQ(-EOPNOTSUPP, stagetrace_cycles_open(&counter, "task"));
	EXPECT_EQ(-EOPNOTSUPP, stagetrace_cycles_open(&counter, "cpu0"));
}

TEST_HARNESS_MAIN
