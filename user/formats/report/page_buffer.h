/* SPDX-License-Identifier: MIT */
/*
 * Builds the data of the HTML report: compact JSON that is safe inside a script element. Commas are
 * inserted automatically. Each part of the page has a budget of bytes, and an item that would
 * exceed it is removed again, so the page's size is bounded for any trace.
 */
#ifndef FORMATS_REPORT_PAGE_BUFFER_H
#define FORMATS_REPORT_PAGE_BUFFER_H

#include "store/bytes.h"

/* All zeroes is an empty one. The owner frees bytes.data, and checks bytes.failed at the end. */
struct page_buffer {
	struct bytes bytes;
	size_t limit;
};

/* Each of these adds the member @name, or with NULL an element. */
void page_enter(struct page_buffer *buffer, const char *name, char bracket);
void page_integer(struct page_buffer *buffer, const char *name, int64_t value);
/* To five digits, or null for NAN. */
void page_real(struct page_buffer *buffer, const char *name, double value);
/* Untrusted text with the escapes that the text report gives it, or null for NULL. */
void page_text(struct page_buffer *buffer, const char *name, const char *text);
/* Add @values as a string of a character or two for each, which unpack() in page/data.js reads. */
void page_packed(struct page_buffer *buffer, const char *name, const int64_t *values, size_t count);

void page_leave(struct page_buffer *buffer, char bracket);

/* Add @bytes to the budget. Whatever the earlier parts left unused remains available too. */
static inline void page_allow(struct page_buffer *buffer, size_t bytes)
{
	buffer->limit += bytes;
}

static inline size_t page_mark(const struct page_buffer *buffer)
{
	return buffer->bytes.size;
}

/* If the buffer is over its budget, remove what was added since @mark and return false. */
bool page_keep(struct page_buffer *buffer, size_t mark);

#endif
