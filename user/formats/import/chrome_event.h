/* SPDX-License-Identifier: MIT */
/* One event of a Chrome trace, as the text of the members that we interpret. */
#ifndef FORMATS_IMPORT_CHROME_EVENT_H
#define FORMATS_IMPORT_CHROME_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* clang-format off */
/* The members from pid on are left out of chrome_event.rest, since an export rewrites them. */
#define CHROME_MEMBERS(X) X(ph) X(name) X(cat) X(dur) X(scope) X(pid) X(tid) X(ts) X(id) X(bind_id)

/* The members of "args" that we read. Except for the first two, only our own exports have them. */
#define CHROME_ARGUMENTS(X) \
	X(name) X(labels) \
	X(stream) X(opening) X(key) X(thread) X(waker) X(throttled_ms) X(work) X(after) X(value) X(domain) X(events) \
	X(kind) X(flags) X(arg) X(tie) X(span) X(inferred) \
	X(begin_thread) X(begin_flags) X(begin_arg) X(begin_tie) \
	X(pipeline) X(module) X(process) X(origin) X(factory) X(bin) \
	X(from) X(to) X(wall) X(finished) X(boot_id) X(host) X(command) X(options) X(trigger) \
	X(damaged_places) X(damaged_bytes) X(damaged_offset) X(uncounted) X(unfound) X(recording) \
	X(millicores)
/* clang-format on */

#define CHROME_MEMBER(name) CHROME_##name,
#define CHROME_ARGUMENT(name) CHROME_ARG_##name,

enum chrome_field {
	CHROME_MEMBERS(CHROME_MEMBER)
	CHROME_ARGUMENTS(CHROME_ARGUMENT) CHROME_ARG_avg_ms, /* clang's "avg ms" */
	CHROME_FIELD_COUNT
};

_Static_assert(CHROME_FIELD_COUNT <= 64, "a mask has a bit for each field");

struct chrome_value {
	char *text;
	size_t length, capacity;
	bool is_string; /* or else a number, true or false */
};

struct chrome_event {
	uint64_t index; /* among the file's events */
	uint64_t offset;
	uint64_t present; /* a bit for each field */
	struct chrome_value values[CHROME_FIELD_COUNT];
	enum {
		CHROME_ID_PLAIN,
		CHROME_ID_LOCAL,
		CHROME_ID_GLOBAL
	} id_form; /* the last two come from id2 */
	/* Of a counter: the name and the text of each argument, with a zero after each. */
	const char *series;
	size_t series_size;
	/*
	 * Only with chrome_parse.extras: the members that a copy keeps as they are, as JSON with
	 * commas between them.
	 */
	const char *rest;
	size_t rest_size;
};

static inline bool chrome_has(const struct chrome_event *event, enum chrome_field field)
{
	return event->present >> field & 1;
}

/* Empty if it is absent. */
static inline const char *chrome_text(const struct chrome_event *event, enum chrome_field field)
{
	return chrome_has(event, field) ? event->values[field].text : "";
}

static inline bool chrome_is_string(const struct chrome_event *event, enum chrome_field field)
{
	return chrome_has(event, field) && event->values[field].is_string;
}

/* Whether one of our exports wrote it. */
bool chrome_is_own(const struct chrome_event *event);

/* Whether it is a span, or the begin or the end of one. */
bool chrome_is_span(const struct chrome_event *event);

/* Whether it has the shape of CNStream's events. */
bool chrome_is_cnstream(const struct chrome_event *event);

/* CNStream's category is STREAM_MODULE_PROCESS. Gives the length of the stream's name, or -1. */
ssize_t chrome_cnstream_stream(const struct chrome_event *event);

/*
 * Parse a field as a time in microseconds, or as an integer. It may be a JSON number or a string.
 * If it is missing or invalid, these return false and leave the result unchanged.
 */
bool chrome_time(const struct chrome_event *event, enum chrome_field field, int64_t *ns);
bool chrome_integer(const struct chrome_event *event, enum chrome_field field, int64_t *value);

/*
 * Parse a number whose integer part fits in 63 bits. *@decimals gets the number of decimal places
 * that it needs, up to nine.
 */
bool chrome_real(const char *text, double *value, int *decimals);

/*
 * Parse the decimal @text, times 10 to the @power, and round it to an integer. No double is used,
 * so no digits are lost. Returns false if it is invalid or does not fit in 64 bits.
 */
bool chrome_decimal(const char *text, int power, int64_t *value);

#endif
