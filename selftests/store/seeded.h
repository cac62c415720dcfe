/* SPDX-License-Identifier: MIT */
/* The same random numbers in every run, on every machine: SplitMix64. */
#ifndef SELFTESTS_STORE_SEEDED_H
#define SELFTESTS_STORE_SEEDED_H

#include <stdint.h>

static inline uint64_t random_next(void)
{
	static uint64_t state;
	uint64_t value = state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static inline uint64_t random_below(uint64_t limit)
{
	return random_next() % limit;
}

#endif
