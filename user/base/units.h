/* SPDX-License-Identifier: MIT */
/* Times, sizes and counts as people type and read them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdint.h>

/*
 * Each takes a decimal number, perhaps with a fraction, and gives 0, -EINVAL or -ERANGE.
 * A time has ns, us, ms, s, m, h or d, or is seconds. A size has K, M or G, or is bytes.
 */
int units_parse_time(const char *text, int64_t *ns);
int units_parse_size(const char *text, int64_t *bytes);

/* Returned by value, so that units_time(ns).text can be an argument of printf(). */
struct units_text {
	char text[32];
};

/* To three digits: "850 ns", "12.5 ms", "3.00 s", "10.0 min". */
struct units_text units_time(double ns);
/* Likewise: "512 B", "1.50 MiB". */
struct units_text units_size(uint64_t bytes);
/* Exact: "1,234,567". */
struct units_text units_count(uint64_t count);
/* To three digits, in at most five columns: "0.25", "30.0", "1.20k", "15.0M". */
struct units_text units_number(double value);

#endif
