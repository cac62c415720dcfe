/* SPDX-License-Identifier: MIT */
/* Prints indented JSON, one member or element at a time. */
#ifndef FORMATS_REPORT_PRINTER_H
#define FORMATS_REPORT_PRINTER_H

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/util.h"
#include "formats/number.h"

struct printer {
	FILE *out;
	int depth;
	bool empty; /* the innermost object or array has nothing in it yet */
};

/* printf() would take longer over this than the rest of a large report does. */
static inline void print_line_break(const struct printer *printer, bool after_comma)
{
	static const char text[] = ",\n                                ";
	int columns = 2 * printer->depth, at_once = MIN(columns, (int)sizeof(text) - 3);

	fwrite(text + !after_comma, 1, after_comma + 1 + at_once, printer->out);
	while (columns-- > at_once)
		fputc(' ', printer->out);
}

/* Start a member, or without @name an element. */
static inline FILE *item(struct printer *printer, const char *name)
{
	if (printer->depth)
		print_line_break(printer, !printer->empty);
	if (name) {
		fputc('"', printer->out);
		fputs(name, printer->out);
		fputs("\": ", printer->out);
	}
	printer->empty = false;
	return printer->out;
}

static inline void enter(struct printer *printer, const char *name, char bracket)
{
	fputc(bracket, item(printer, name));
	printer->depth++;
	printer->empty = true;
}

static inline void leave(struct printer *printer, char bracket)
{
	printer->depth--;
	if (!printer->empty)
		print_line_break(printer, false);
	fputc(bracket, printer->out);
	printer->empty = false;
}

static inline void print_count(struct printer *printer, const char *name, uint64_t count)
{
	number_print_count(item(printer, name), count);
}

static inline void print_time(struct printer *printer, const char *name, int64_t ns)
{
	number_print_real(item(printer, name), (double)ns / NS_PER_MS);
}

static inline void print_real(struct printer *printer, const char *name, double value)
{
	if (isfinite(value))
		number_print_real(item(printer, name), value);
	else
		fputs("null", item(printer, name));
}

#endif
