// SPDX-License-Identifier: MIT
#include "reader/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/what_if/request.h"
#include "base/atomic_file.h"
#include "base/memstream.h"
#include "formats/report/format.h"
#include "analysis/slowest.h"

static const struct stagetrace_selection everything = STAGETRACE_SELECT_ALL;

struct stagetrace_trace *stagetrace_trace_new(void)
{
	struct stagetrace_trace *trace = calloc(1, sizeof(*trace));

	if (trace)
		trace->selection = everything;
	return trace;
}

void stagetrace_trace_reset(struct stagetrace_trace *trace)
{
	while (trace->count)
		trace_file_drop(trace->entries[--trace->count].file);
	stagetrace_trace_select(trace, NULL);
	free(trace->entries);
	free(trace->warnings);
	free(trace->what_if);
	*trace = (struct stagetrace_trace){ .selection = everything };
}

void stagetrace_trace_free(struct stagetrace_trace *trace)
{
	if (trace)
		stagetrace_trace_reset(trace);
	free(trace);
}

const char *stagetrace_trace_error(const struct stagetrace_trace *trace)
{
	return trace->error.text;
}

const char *stagetrace_trace_warnings(const struct stagetrace_trace *trace)
{
	return trace->warnings ?: "";
}

static int fail(struct stagetrace_trace *trace, const char *verb, const char *what)
{
	return error_set(&trace->error, -(errno ?: EIO), "cannot %s %s: %s", verb, what,
			 strerror(errno ?: EIO));
}

int reader_add(struct stagetrace_trace *trace, int fd, const char *name, unsigned int keep)
{
	struct trace_file *file;
	int status;

	if (array_reserve(trace->entries, trace->capacity, trace->count + 1)) {
		close(fd);
		return error_no_memory(&trace->error);
	}
	status = trace_file_open(&file, fd, name, keep, trace->ticker, &trace->error);
	if (!status)
		trace->entries[trace->count++] = (struct reader_entry){ file, 0 };
	return status;
}

int stagetrace_trace_add_file(struct stagetrace_trace *trace, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail(trace, "open", path) :
			reader_add(trace, fd, path, KEEP_DUMP | KEEP_JSON);
}

int stagetrace_trace_add_string(struct stagetrace_trace *trace, const char *data, size_t size)
{
	int fd = memfd_create("trace", MFD_CLOEXEC), status;

	if (fd < 0)
		return fail(trace, "copy", "the string");
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, data + done, size - done, done);

		if (written < 0) {
			status = fail(trace, "copy", "the string");
			close(fd);
			return status;
		}
		done += written;
	}
	return reader_add(trace, fd, "string", 0);
}

int stagetrace_trace_merge(struct stagetrace_trace *trace, const struct stagetrace_trace *other)
{
	size_t count = other->count;

	if (array_reserve(trace->entries, trace->capacity, trace->count + count))
		return error_no_memory(&trace->error);
	for (size_t i = 0; i < count; i++)
		trace->entries[trace->count++] =
			(struct reader_entry){ trace_file_share(other->entries[i].file),
					       other->entries[i].offset };
	return 0;
}

int stagetrace_trace_offset(struct stagetrace_trace *trace, size_t index, int64_t ns)
{
	if (index >= trace->count)
		return error_set(&trace->error, -ERANGE, "there is no trace number %zu to move",
				 index);
	if (ns < -EVENT_TIME_LIMIT || ns > EVENT_TIME_LIMIT)
		return error_set(&trace->error, -ERANGE, "the offset is too large");
	trace->entries[index].offset = ns;
	return 0;
}

static const char *selection_fault(const struct stagetrace_selection *selection)
{
	bool bounded = selection->from >= 0 || selection->to >= 0;

	if (selection->size != sizeof(*selection))
		return "start the selection from STAGETRACE_SELECT_ALL";
	if (selection->last >= 0 && bounded)
		return "give either --last, or --from and --to";
	if (selection->first_iteration >= 0 && (bounded || selection->last >= 0))
		return "give either --iteration or a window of time";
	if (!selection->last)
		return "the window is empty: --last must be more than 0";
	if (selection->to >= 0 && selection->to <= MAX(selection->from, 0))
		return selection->from < 0 ? "the window is empty: --to must be later than 0" :
					     "the window is empty: --to must be later than --from";
	if (!selection->first_iteration || (selection->last_iteration >= 0 &&
					    selection->last_iteration < selection->first_iteration))
		return "iterations count from 1, and the last cannot come before the first";
	return NULL;
}

#define SELECTION_TEXTS(selection)                                             \
	{                                                                      \
		&(selection).step, &(selection).pipeline, &(selection).module, \
			&(selection).stream, &(selection).device               \
	}

int stagetrace_trace_select(struct stagetrace_trace *trace,
			    const struct stagetrace_selection *selection)
{
	const char *fault = selection ? selection_fault(selection) : NULL;
	struct stagetrace_selection copy = selection && !fault ? *selection : everything;
	const char **old[] = SELECTION_TEXTS(trace->selection), **new[] = SELECTION_TEXTS(copy);
	bool failed = false;

	if (fault)
		return error_set(&trace->error, -EINVAL, "%s", fault);
	for (size_t i = 0; i < ARRAY_SIZE(new); i++) {
		if (*new[i]) {
			*new[i] = strdup(*new[i]);
			failed |= !*new[i];
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(new); i++)
		free((char *)(failed ? *new[i] : *old[i]));
	if (failed)
		return error_no_memory(&trace->error);
	trace->selection = copy;
	return 0;
}

int stagetrace_trace_detail(struct stagetrace_trace *trace, int streams, size_t slowest)
{
	if (slowest > SLOWEST_MAX)
		return error_set(&trace->error, -ERANGE, "ask for at most %d of the slowest frames",
				 SLOWEST_MAX);
	trace->streams = streams;
	trace->slowest = slowest;
	return 0;
}

int stagetrace_trace_what_if(struct stagetrace_trace *trace, const char *change)
{
	struct what_if_request *request = trace->what_if;
	int status = 0;

	if (change) {
		request = request ?: calloc(1, sizeof(*request));
		if (!request)
			return error_no_memory(&trace->error);
		status = what_if_request_add(request, change, &trace->error);
	}
	if (!change || !request->count) {
		free(request);
		request = NULL;
	}
	trace->what_if = request;
	return status;
}

void stagetrace_trace_unfold(struct stagetrace_trace *trace, int all)
{
	trace->all = all;
}

/* With the decimal comma of the program's locale, JSON and CSV would not parse. */
static int write_in_c_locale(struct stagetrace_trace *trace, enum stagetrace_format format,
			     FILE *out)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), own;
	int status;

	if (!plain)
		return error_no_memory(&trace->error);
	own = uselocale(plain);
	status = format <= STAGETRACE_CNSTREAM ? reader_export(trace, format, out) :
						 reader_report(trace, format, out);
	uselocale(own);
	freelocale(plain);
	return status;
}

int stagetrace_trace_write(struct stagetrace_trace *trace, enum stagetrace_format format, FILE *out)
{
	int status;

	if ((unsigned int)format >= STAGETRACE_REPORT_TEXT + report_format_count)
		return error_set(&trace->error, -EINVAL, "there is no format %d", format);
	status = write_in_c_locale(trace, format, out);
	if (fflush(out) || ferror(out))
		return fail(trace, "write", "the output");
	return status;
}

int stagetrace_trace_to_string(struct stagetrace_trace *trace, enum stagetrace_format format,
			       char **text, size_t *size)
{
	size_t length;
	FILE *out = memstream_open(text, size ?: &length);
	int status;

	if (!out)
		return error_no_memory(&trace->error);
	status = stagetrace_trace_write(trace, format, out);
	if (fclose(out) && !status)
		status = error_no_memory(&trace->error);
	if (status) {
		free(*text);
		*text = NULL;
	}
	return status;
}

static int write_and_close(struct stagetrace_trace *trace, enum stagetrace_format format, int fd,
			   const char *path)
{
	FILE *out = fdopen(fd, "w");
	int status = out ? stagetrace_trace_write(trace, format, out) : fail(trace, "write", path);

	if ((out ? fclose(out) : close(fd)) && !status)
		status = fail(trace, "write", path);
	return status;
}

int stagetrace_trace_to_file(struct stagetrace_trace *trace, enum stagetrace_format format,
			     const char *path)
{
	struct atomic_file file;
	int fd = atomic_file_create(&file, path);
	int status = fd < 0 ? fail(trace, "write", path) : write_and_close(trace, format, fd, path);

	if (!status && atomic_file_publish(&file, path, true))
		status = fail(trace, "write", path);
	atomic_file_discard(&file);
	return status;
}
