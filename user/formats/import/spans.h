/* SPDX-License-Identifier: MIT */
/*
 * The processes, threads and span names of another producer's trace. Events refer to them by
 * number, since the metadata that names them may come last. All zeroes is an empty set.
 */
#ifndef FORMATS_IMPORT_SPANS_H
#define FORMATS_IMPORT_SPANS_H

#include "base/table.h"
#include "formats/import/chrome_event.h"
#include "model/event.h"

/* A site is a span's name within a process. */
#define SPANS_SITE_BITS 22
/* The site of an end that has no name. */
#define SPANS_NO_SITE ((1 << SPANS_SITE_BITS) - 1)
/*
 * Only this many sites get a row: those that took the most time. The rest share one row in each
 * process.
 */
#define SPANS_MAX_ROWS 100000
#define SPANS_OTHER "(other spans)"
#define SPANS_MAX_THREADS 262144
#define SPANS_MAX_COUNTERS 16384

enum span_part {
	SPAN_BEGIN,
	SPAN_END,
	SPAN_WHOLE,
	SPAN_ENDLESS, /* an X event with no length, since the trace ended first */
	SPAN_READING, /* a counter's value; span.site is then the counter's number */
};

/* One event, as an item of an event_sorter. */
struct span {
	int64_t time;
	union {
		int64_t length; /* of a SPAN_WHOLE, which is an X event */
		double value;
		uint64_t stack; /* of a begin or end: a hash of its thread or async id */
	};
	uint32_t thread;
	uint32_t site : SPANS_SITE_BITS;
	uint32_t part : 3;
	uint32_t is_async : 1; /* its time is not its thread's */
	uint64_t index; /* in the file */
};

struct span_label {
	char *name;
	char *detail; /* of a process: its labels, or NULL */
	char *pid; /* of a process that has spans, or NULL */
	char *pipeline; /* of a process in an export of several traces, or NULL */
	/*
	 * For a site or a counter, the number of its process. For a thread, the hash of its
	 * process.
	 */
	uint32_t process;
	uint16_t name_hash; /* of a site */
	bool has_no_row; /* of a site: see SPANS_MAX_ROWS */
	bool is_summary; /* of a site: see STAGE_SUMMARY */
	/* Of a counter. */
	int8_t decimals; /* enough for each of its values, up to nine */
	double greatest;
};

struct span_labels {
	struct span_label *labels;
	size_t count, capacity;
	struct table index; /* each number plus one, by a hash of what the events call it */
};

struct spans {
	struct span_labels processes, threads, sites, counters;
	uint64_t bad_readings; /* values of counters that are no numbers of up to 63 bits */
	uint64_t surplus_readings; /* those of the counters past the limit */
};

/* Viewers take a missing pid or tid for zero. */
static inline const char *spans_id(const struct chrome_event *event, enum chrome_field field)
{
	return chrome_has(event, field) ? chrome_text(event, field) : "0";
}

/* A thread's hash is hash_text() of its tid, with this as the seed. */
static inline uint64_t spans_process_hash(const char *pid)
{
	return hash_text(0xcbf29ce484222325ULL, pid);
}

/* NULL if there is none. */
const struct span_label *spans_label(const struct span_labels *labels, uint64_t hash);

/*
 * An event_sorter.rank. Of two spans that begin together, the longer is the outer and comes first.
 */
uint64_t span_rank(const void *span);

/*
 * Fill in @span from an event. Its time is already set. Fails with -EINVAL, -ENOMEM, -E2BIG if
 * there are too many threads, or -EOVERFLOW if there are too many sites.
 */
int spans_take(struct spans *spans, const struct chrome_event *from, struct span *span);

/*
 * Like spans_take(), for the series @name of a counter. Returns -ERANGE if the value is left out,
 * which is counted in @bad_readings or @surplus_readings.
 */
int spans_take_reading(struct spans *spans, const struct chrome_event *from, const char *name,
		       const char *value, struct span *span);

/* Gauges are whole numbers, so a counter's values are multiplied by 10 to the *@power. */
const char *spans_counter_unit(const struct span_label *counter, int *power);

/* Take a process's or thread's name from a metadata event. Fails as spans_take() does. */
int spans_name(struct spans *spans, const struct chrome_event *event);

/* After the last event, make the names of the processes distinct. Returns 0 or -ENOMEM. */
int spans_finish(struct spans *spans);

void spans_release(struct spans *spans);

#endif
