// SPDX-License-Identifier: MIT
#include "formats/import/spans.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "model/names.h"

static int label_find(const struct span_labels *labels, uint64_t hash)
{
	return (int)(uintptr_t)table_get(&labels->index, hash) - 1;
}

static int text_set(char **text, const char *name)
{
	char fitted[NAMES_MAX_LENGTH + 1], *copy;

	names_fit(fitted, name, strlen(name));
	copy = strdup(fitted);
	if (!copy)
		return -ENOMEM;
	free(*text);
	*text = copy;
	return 0;
}

/* Returns the number of the label for @hash, and adds it with @name if it is new. */
static int label_get(struct span_labels *labels, uint64_t hash, const char *name, size_t limit)
{
	int number = label_find(labels, hash);

	if (number >= 0)
		return number;
	if (labels->count == limit)
		return limit == SPANS_NO_SITE ? -EOVERFLOW : -E2BIG;
	if (array_reserve(labels->labels, labels->capacity, labels->count + 1) ||
	    text_set(&labels->labels[labels->count++].name, name) ||
	    table_put(&labels->index, hash, (void *)labels->count))
		return -ENOMEM;
	return (int)labels->count - 1;
}

const struct span_label *spans_label(const struct span_labels *labels, uint64_t hash)
{
	int number = label_find(labels, hash);

	return number < 0 ? NULL : &labels->labels[number];
}

/* Returns the number of a process, and notes its pid to show that it has spans or counters. */
static int process_get(struct spans *spans, const char *pid, uint64_t hash)
{
	int process = label_get(&spans->processes, hash, pid, SPANS_MAX_THREADS);

	if (process >= 0 && !spans->processes.labels[process].pid &&
	    text_set(&spans->processes.labels[process].pid, pid))
		return -ENOMEM;
	return process;
}

/*
 * Some producers draw sums as if they were spans, on tracks of their own. clang has a total for
 * each kind of span, and PyTorch one span for the whole recording.
 */
static bool is_summary(const struct chrome_event *event)
{
	return chrome_has(event, CHROME_ARG_avg_ms) ||
	       (!strcmp(chrome_text(event, CHROME_cat), "Trace") &&
		!strcmp(chrome_text(event, CHROME_pid), "Spans"));
}

/*
 * clang 19 writes the time in each header as an async span, since those may cross the other spans.
 * It is the thread's time all the same, and on a track of its own it would count twice.
 */
static bool is_header(const struct chrome_event *event)
{
	return !strcmp(chrome_text(event, CHROME_cat), "Source") &&
	       !strcmp(chrome_text(event, CHROME_name), "Source");
}

static int site_get(struct spans *spans, const struct chrome_event *event, uint64_t pid_hash)
{
	const char *name = chrome_text(event, CHROME_name);
	uint64_t hash = hash_text(pid_hash, name);
	int site = label_find(&spans->sites, hash), process;

	if (site >= 0)
		return site;
	process = process_get(spans, spans_id(event, CHROME_pid), pid_hash);
	site = process < 0 ? process : label_get(&spans->sites, hash, name, SPANS_NO_SITE);
	if (site >= 0) {
		spans->sites.labels[site].process = process;
		spans->sites.labels[site].name_hash = (uint16_t)(hash_text(1, name) >> 48);
		spans->sites.labels[site].is_summary = is_summary(event);
	}
	return site;
}

static uint64_t async_stack(const struct chrome_event *event, uint64_t pid_hash)
{
	uint64_t hash = event->id_form == CHROME_ID_LOCAL ? ~pid_hash : 2;

	hash = hash_text(hash, chrome_text(event, CHROME_cat));
	hash = hash_text(hash, chrome_text(event, CHROME_scope));
	return hash_text(hash, chrome_text(event, CHROME_id));
}

static int take_length(const struct chrome_event *from, struct span *span)
{
	span->length = -1;
	if (chrome_has(from, CHROME_dur) && !chrome_time(from, CHROME_dur, &span->length))
		return -EINVAL;
	span->part = span->length < 0 ? SPAN_ENDLESS : SPAN_WHOLE;
	return span->time + span->length > EVENT_TIME_LIMIT ? -EINVAL : 0;
}

uint64_t span_rank(const void *item)
{
	const struct span *span = item;

	/* Begins and ends keep the order of the file, since that is all that pairs them. */
	return span->part == SPAN_WHOLE ? UINT64_MAX - span->length : span->index;
}

int spans_take(struct spans *spans, const struct chrome_event *from, struct span *span)
{
	const char *pid = spans_id(from, CHROME_pid), *tid = spans_id(from, CHROME_tid);
	const char *name = chrome_text(from, CHROME_name);
	uint64_t pid_hash = spans_process_hash(pid), tid_hash = hash_text(pid_hash, tid);
	char phase = *chrome_text(from, CHROME_ph);
	int thread = label_get(&spans->threads, tid_hash, tid, SPANS_MAX_THREADS),
	    site = SPANS_NO_SITE;

	span->part = phase == 'E' || phase == 'e' || phase == 'F' ? SPAN_END : SPAN_BEGIN;
	if (span->part != SPAN_END || *name)
		site = site_get(spans, from, pid_hash);
	if (thread < 0 || site < 0)
		return MIN(thread, site);
	spans->threads.labels[thread].process = (uint32_t)pid_hash;
	span->thread = thread;
	span->site = site;
	if (phase == 'X')
		return take_length(from, span);
	span->is_async = phase != 'B' && phase != 'E';
	span->stack = span->is_async ? async_stack(from, pid_hash) : tid_hash;
	span->is_async = span->is_async && !is_header(from);
	return 0;
}

int spans_take_reading(struct spans *spans, const struct chrome_event *from, const char *name,
		       const char *value, struct span *span)
{
	const char *pid = spans_id(from, CHROME_pid), *id = chrome_text(from, CHROME_id);
	uint64_t pid_hash = spans_process_hash(pid), hash;
	int process, number, decimals;
	char whole[4 * NAMES_MAX_LENGTH];
	struct span_label *counter;

	if (!chrome_real(value, &span->value, &decimals)) {
		spans->bad_readings++;
		return -ERANGE;
	}
	snprintf(whole, sizeof(whole), "%s%s%s%s %s", chrome_text(from, CHROME_name),
		 *id ? "[" : "", id, *id ? "]" : "", name);
	hash = hash_text(pid_hash, whole);
	if (spans->counters.count == SPANS_MAX_COUNTERS && !spans_label(&spans->counters, hash)) {
		spans->surplus_readings++;
		return -ERANGE;
	}
	process = process_get(spans, pid, pid_hash);
	number = process < 0 ? process :
			       label_get(&spans->counters, hash, whole, SPANS_MAX_COUNTERS);
	if (number < 0)
		return number;
	counter = &spans->counters.labels[number];
	counter->process = process;
	counter->greatest = fmax(counter->greatest, fabs(span->value));
	counter->decimals = (int8_t)MAX(counter->decimals, decimals);
	span->part = SPAN_READING;
	span->site = number;
	return 0;
}

/* Scaling stops once the greatest value has six digits. More would only be hard to read. */
const char *spans_counter_unit(const struct span_label *counter, int *power)
{
	static const char *const units[] = { "", "thousandths", "millionths", "billionths" };

	for (*power = 0; *power < counter->decimals && counter->greatest * pow(10, *power) < 1e5;)
		*power += 3;
	return units[*power / 3];
}

/* An export of several traces says which one each process came from. */
static int name_origin(struct span_label *process, const struct chrome_event *event)
{
	return text_set(&process->pipeline, chrome_text(event, CHROME_ARG_pipeline)) ?:
		       text_set(&process->name, chrome_text(event, CHROME_ARG_module));
}

int spans_name(struct spans *spans, const struct chrome_event *event)
{
	const char *what = chrome_text(event, CHROME_name), *id = spans_id(event, CHROME_pid);
	bool is_detail = !strcmp(what, "process_labels");
	const char *name = chrome_text(event, is_detail ? CHROME_ARG_labels : CHROME_ARG_name);
	struct span_labels *labels = &spans->processes;
	uint64_t hash = spans_process_hash(id);
	struct span_label *label;
	int number;

	if (!strcmp(what, "thread_name")) {
		labels = &spans->threads;
		id = spans_id(event, CHROME_tid);
		hash = hash_text(hash, id);
	} else if (!is_detail && strcmp(what, "process_name") != 0) {
		return 0;
	}
	number = label_get(labels, hash, id, SPANS_MAX_THREADS);
	if (number < 0 || !*name)
		return MIN(number, 0);
	label = &labels->labels[number];
	if (labels == &spans->processes && chrome_has(event, CHROME_ARG_pipeline) &&
	    chrome_has(event, CHROME_ARG_module))
		return name_origin(label, event);
	return text_set(is_detail ? &label->detail : &label->name, name);
}

/* Count a use of @name. Gives 0 or -ENOMEM. */
static int use_add(struct table *uses, const char *name)
{
	uint64_t hash = hash_text(1, name);

	return table_put(uses, hash, table_get(uses, hash) ? (void *)uses : (void *)name);
}

static bool is_shared(const struct table *uses, const char *name)
{
	return table_get(uses, hash_text(1, name)) == uses;
}

/* PyTorch gives each GPU the name of the Python process, and only a label tells them apart. */
static int add_details(struct span_labels *processes)
{
	struct span_label *labels = processes->labels;
	char whole[2 * NAMES_MAX_LENGTH + 2];
	struct table uses = { 0 };
	int status = 0;

	for (size_t i = 0; i < processes->count && !status; i++)
		status = use_add(&uses, labels[i].name);
	for (size_t i = 0; i < processes->count && !status; i++) {
		if (labels[i].pipeline || !labels[i].detail || !strcmp(labels[i].detail, "CPU") ||
		    !is_shared(&uses, labels[i].name))
			continue;
		snprintf(whole, sizeof(whole), "%s %s", labels[i].name, labels[i].detail);
		status = text_set(&labels[i].name, whole);
	}
	table_release(&uses);
	return status;
}

/* Append the pid to processes that still share a name, as the ranks of a distributed job do. */
static int add_pids(struct span_labels *processes)
{
	struct span_label *labels = processes->labels;
	char whole[2 * NAMES_MAX_LENGTH + 8];
	struct table uses = { 0 };
	int status = 0;

	for (size_t i = 0; i < processes->count && !status; i++)
		status = labels[i].pid ? use_add(&uses, labels[i].name) : 0;
	for (size_t i = 0; i < processes->count && !status; i++) {
		if (labels[i].pipeline || !labels[i].pid || !is_shared(&uses, labels[i].name))
			continue;
		snprintf(whole, sizeof(whole), "%s (pid %s)", labels[i].name, labels[i].pid);
		status = text_set(&labels[i].name, whole);
	}
	table_release(&uses);
	return status;
}

int spans_finish(struct spans *spans)
{
	return add_details(&spans->processes) ?: add_pids(&spans->processes);
}

static void labels_release(struct span_labels *labels)
{
	for (size_t i = 0; i < labels->count; i++) {
		free(labels->labels[i].name);
		free(labels->labels[i].detail);
		free(labels->labels[i].pid);
		free(labels->labels[i].pipeline);
	}
	free(labels->labels);
	table_release(&labels->index);
}

void spans_release(struct spans *spans)
{
	labels_release(&spans->processes);
	labels_release(&spans->threads);
	labels_release(&spans->sites);
	labels_release(&spans->counters);
}
