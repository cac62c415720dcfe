/* SPDX-License-Identifier: MIT */
/* Prints indented JSON, one member or element at a time. */
#ifndef FORMATS_REPORT_PRINTER_H
#define FORMATS_REPORT_PRINTER_H

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/util.h"

struct printer {
	FILE *out;
	int depth;
	bool empty; /* the innermost object or array has nothing in it yet */
};

/* Start a member, or without @name an element. */
static inline FILE *item(struct printer *printer, const char *name)
{
	if (printer->depth)
		fprintf(printer->out, "%s\n%*s", printer->empty ? "" : ",", 2 * printer->depth, "");
	if (name)
		fprintf(printer->out, "\"%s\": ", name);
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
		fprintf(printer->out, "\n%*s", 2 * printer->depth, "");
	fputc(bracket, printer->out);
	printer->empty = false;
}

static inline void print_count(struct printer *printer, const char *name, uint64_t count)
{
	fprintf(item(printer, name), "%" PRIu64, count);
}

static inline void print_time(struct printer *printer, const char *name, int64_t ns)
{
	fprintf(item(printer, name), "%.13g", (double)ns / NS_PER_MS);
}

static inline void print_real(struct printer *printer, const char *name, double value)
{
	if (isfinite(value))
		fprintf(item(printer, name), "%.13g", value);
	else
		fputs("null", item(printer, name));
}

#endif
