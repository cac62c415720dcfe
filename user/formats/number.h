/* SPDX-License-Identifier: MIT */
/* Prints the figures of JSON and CSV. A large report has millions, and printf() is slow. */
#ifndef FORMATS_NUMBER_H
#define FORMATS_NUMBER_H

#include <stdint.h>
#include <stdio.h>

void number_print_count(FILE *out, uint64_t count);

/*
 * As "%.13g" does. Thirteen digits keep each nanosecond of a time up to an hour, and hide a
 * division's rounding.
 */
void number_print_real(FILE *out, double value);

/* Ten to the @exponent. */
double number_power(int exponent);

/* That of the greatest power of ten which is no more than @value. @value must be positive. */
int number_exponent(double value);

#endif
