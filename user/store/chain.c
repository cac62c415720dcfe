// SPDX-License-Identifier: MIT
#include "store/chain.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "store/id_map.h"
#include "store/dump_name.h"
#include "store/dump_reader.h"

/* A slice may hold events from a little before its start, which the recorder held back. */
#define HOLD_BACK (2 * NS_PER_S)

struct chain_file {
	char *path;
	size_t entry; /* where its name in the directory starts within @path, if it has no input */
	const struct input_file *input;
	struct dump_name name; /* all zeroes unless it is in a directory, under its own name */
	int64_t start; /* on the chain's clock */
	int64_t shift;
	struct trace_place first;
	char boot_id[40];
};

/* A file of the chain that is open. */
struct slice {
	struct trace *trace;
	int fd; /* or -1 */
};

struct chain {
	struct trace trace;
	int directory;
	struct chain_file *files;
	size_t count, capacity;
	size_t next, past; /* those still to read */
	int64_t from, to;
	bool has_renamed; /* some file in the directory no longer has its own name */

	struct slice slice;
	struct id_map id_map;
	struct trace_place reached;
	int64_t reached_time;
	bool triggered; /* the last file was a flight dump, even if it has been renamed */
	struct table loads;
	struct event events[DUMP_READER_BATCH];
};

static const char *file_entry(const struct chain_file *file)
{
	return file->path + file->entry;
}

static void slice_close(struct slice *slice)
{
	if (slice->trace)
		slice->trace->close(slice->trace);
	if (slice->fd >= 0)
		close(slice->fd);
	*slice = (struct slice){ NULL, -1 };
}

static int slice_open(struct slice *slice, const struct chain *chain, const struct chain_file *file,
		      struct error *error)
{
	int status;

	*slice = (struct slice){ NULL, -1 };
	if (file->input)
		return dump_reader_start(&slice->trace, file->input, file->path, error);
	/* Without O_NONBLOCK, a named pipe among the slices would hang us. */
	slice->fd = openat(chain->directory, file_entry(file), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (slice->fd < 0)
		return error_set(error, -errno, "cannot open %s: %s", file->path, strerror(errno));
	status = dump_reader_open(&slice->trace, slice->fd, file->path, error);
	if (status)
		slice_close(slice);
	return status;
}

/* Extend the chain's start and end to include all of @file, unless that has been deleted. */
static int chain_extend(struct chain *chain, const struct chain_file *file, struct error *error)
{
	struct trace_info *whole = &chain->trace.info;
	struct slice slice;
	int status = slice_open(&slice, chain, file, error);

	whole->end.monotonic = MAX(whole->end.monotonic, file->start);
	if (slice.trace)
		status = slice.trace->measure(slice.trace, error);
	if (slice.trace && !status) {
		const struct trace_info *info = &slice.trace->info;

		trace_start_by(whole, time_shift(info->start.monotonic, file->shift));
		whole->end.monotonic =
			MAX(whole->end.monotonic, time_shift(info->end.monotonic, file->shift));
	}
	slice_close(&slice);
	return status == -ENOENT || status == -ESPIPE ? 0 : status;
}

/*
 * Put @file on the chain's clock. After a reboot the monotonic clock starts again, so the wall
 * clock says how much later than the previous file it is.
 */
static int file_place(struct chain *chain, struct chain_file *file, const struct trace_info *info,
		      struct trace_info *previous, struct error *error)
{
	const struct chain_file *before = file - 1;
	int status = 0;

	if (file == chain->files) {
		trace_describe(&chain->trace.info, info);
		chain->trace.info.start = chain->trace.info.end = info->start;
		chain->trace.info.first = info->first;
	} else if (info->first.recording == previous->first.recording ||
		   (!strcmp(info->boot_id, previous->boot_id) &&
		    info->start.monotonic >= previous->start.monotonic)) {
		file->shift = before->shift;
	} else {
		int64_t later = info->start.wall && previous->start.wall ?
					info->start.wall - previous->start.wall :
					0;

		status = chain_extend(chain, before, error);
		file->shift =
			MAX(time_shift(before->start, later), chain->trace.info.end.monotonic) -
			info->start.monotonic;
	}
	file->start = time_shift(info->start.monotonic, file->shift);
	file->first = info->first;
	memcpy(file->boot_id, info->boot_id, sizeof(file->boot_id));
	*previous = *info;
	return status;
}

/*
 * Read the start of each file, and leave out those that cannot be read. The oldest may be deleted
 * at any moment, and the newest may have nothing in it yet.
 */
static int chain_scan(struct chain *chain, struct error *error)
{
	struct trace_info previous = { 0 };
	size_t listed = chain->count;
	int status = 0;

	chain->count = 0;
	for (size_t i = 0; i < listed; i++) {
		struct chain_file file = chain->files[i];
		struct slice slice;

		status = slice_open(&slice, chain, &file, error);
		if (status == -EBADMSG || status == -EMEDIUMTYPE) {
			chain->trace.info.damage.uncounted |= i + 1 < listed;
			trace_remark(&chain->trace.info, "%s.", error->text);
		} else if (status && status != -ENOENT && status != -ENODATA) {
			return status;
		}
		if (!slice.trace)
			continue;
		chain->files[i] = chain->files[chain->count];
		chain->files[chain->count] = file;
		status = file_place(chain, &chain->files[chain->count++], &slice.trace->info,
				    &previous, error);
		slice_close(&slice);
		if (status)
			return status;
	}
	if (!chain->count)
		return status;
	chain->past = chain->count;
	chain->reached = chain->files[0].first;
	chain->reached_time = chain->files[0].start;
	return 0;
}

static bool is_flight(const struct chain_file *file)
{
	return !strncmp(basename(file->path), "flight-", strlen("flight-"));
}

/*
 * Whether a file before @file has been deleted, which is then remarked on. If two files do not
 * continue one another, as with two runs of the recorder, only the numbers in their names show that
 * one between them is missing.
 */
static bool follows_deleted(struct chain *chain, const struct chain_file *file)
{
	if (file == chain->files || chain->has_renamed || !file->name.number ||
	    file->name.number <= file[-1].name.number + 1)
		return false;
	trace_remark(&chain->trace.info, "What was recorded between %s and %s has been deleted.",
		     file_entry(file - 1), file_entry(file));
	return true;
}

/* Start on the next file. Gives the number of gaps that come before its events, or an errno. */
static int chain_enter(struct chain *chain, struct error *error)
{
	const struct chain_file *file = &chain->files[chain->next++];
	bool related = file->first.recording == chain->reached.recording;
	bool continues = related && file->first.sequence == chain->reached.sequence;
	bool pause = file > chain->files && (chain->triggered || is_flight(file - 1));
	uint64_t lost = related && !pause ? file->first.tally - chain->reached.tally : 0;
	int status = slice_open(&chain->slice, chain, file, error);

	if (!chain->slice.trace)
		return status == -ENOENT ? 0 : status;
	status = trace_focus(chain->slice.trace, chain->from, chain->to, file->shift, error);
	if (status)
		return status;
	chain->id_map.drop_carried &= continues;
	chain->id_map.from = &chain->slice.trace->names;
	chain->id_map.shift = file->shift;
	chain->id_map.loads = &chain->loads;
	if (continues)
		return 0;
	chain->events[0] = (struct event){ .time = MIN(chain->reached_time, file->start),
					   .until = file->start,
					   .lost = lost <= EVENT_TIME_LIMIT ? lost : 0,
					   .pause = pause ? GAP_PAUSE : GAP_UNRECORDED,
					   .kind = EVENT_GAP };
	if (lost || !follows_deleted(chain, file))
		return 1;
	chain->events[1] = (struct event){ .time = chain->events[0].time,
					   .until = file->start,
					   .domain = DOMAIN_UNSEEN,
					   .kind = EVENT_GAP };
	return 2;
}

static void chain_leave(struct chain *chain)
{
	const struct trace_info *info = &chain->slice.trace->info;
	struct trace_info *whole = &chain->trace.info;

	chain->reached = info->last;
	chain->triggered = *info->trigger;
	chain->reached_time = time_shift(info->end.monotonic, chain->id_map.shift);
	whole->end.monotonic = MAX(whole->end.monotonic, chain->reached_time);
	*whole->unfound = '\0';
	trace_add_flaws(whole, info, chain->files[chain->next - 1].path);
	slice_close(&chain->slice);
	id_map_release(&chain->id_map);
	chain->id_map = (struct id_map){ .to = &chain->trace.names, .drop_carried = true };
}

static int chain_take(struct chain *chain, struct error *error)
{
	struct trace *inner = chain->slice.trace;
	const struct event *events;
	int count = inner->read(inner, &events, error), kept = 0;
	int status = id_map_follow(&chain->id_map);

	if (status)
		return error_set(error, status, "cannot add the names in %s: %s",
				 chain->files[chain->next - 1].path,
				 status == -ENOSPC ? "there are too many stages" :
						     strerror(-status));
	if (!count)
		chain_leave(chain);
	for (int i = 0; i < count; i++) {
		chain->events[kept] = events[i];
		kept += id_map_apply(&chain->id_map, &chain->events[kept]);
	}
	return count < 0 ? count : kept;
}

static int chain_read(struct trace *trace, const struct event **events, struct error *error)
{
	struct chain *chain = container_of(trace, struct chain, trace);
	int count = 0;

	*events = chain->events;
	while (!count && (chain->slice.trace || chain->next < chain->past))
		count = chain->slice.trace ? chain_take(chain, error) : chain_enter(chain, error);
	return count;
}

static int chain_measure(struct trace *trace, struct error *error)
{
	struct chain *chain = container_of(trace, struct chain, trace);

	return chain_extend(chain, &chain->files[0], error) ?:
		       chain_extend(chain, &chain->files[chain->count - 1], error);
}

static bool chain_piece(struct trace *trace, size_t *position, struct trace_piece *piece)
{
	struct chain *chain = container_of(trace, struct chain, trace);
	const struct chain_file *file = chain->files + *position;
	struct error ignored;
	struct slice slice;

	if (*position == chain->count)
		return false;
	*piece = (struct trace_piece){ "", file->first.recording, file->start - file->shift, 0,
				       file->shift };
	memcpy(piece->boot_id, file->boot_id, sizeof(piece->boot_id));
	while (++*position < chain->count && file[1].first.recording == piece->recording)
		file++;
	piece->to = file->start - file->shift;
	slice_open(&slice, chain, file, &ignored);
	if (slice.trace && !slice.trace->measure(slice.trace, &ignored))
		piece->to = slice.trace->info.end.monotonic;
	slice_close(&slice);
	return true;
}

/* The first file that may hold events after @time. */
static size_t chain_find(const struct chain *chain, int64_t time)
{
	size_t index = 0;

	while (index + 1 < chain->count && chain->files[index + 1].start + HOLD_BACK <= time)
		index++;
	return index;
}

/*
 * dump_reader_reach() for @file, on the chain's clock. A failure to open the file is ignored here,
 * and reported when it is read.
 */
static struct dump_reach file_reach(const struct chain *chain, const struct chain_file *file,
				    int64_t from)
{
	struct dump_reach reach = { .window = from, .last = INT64_MIN };
	struct error ignored;
	struct slice slice;

	slice_open(&slice, chain, file, &ignored);
	if (slice.trace) {
		reach = dump_reader_reach(slice.trace, time_shift(from, -file->shift));
		reach.window = time_shift(reach.window, file->shift);
		if (reach.last != INT64_MIN)
			reach.last = time_shift(reach.last, file->shift);
	}
	slice_close(&slice);
	return reach;
}

/* How far back the frames began that end after @from in @file, or INT64_MIN if nothing says. */
static int64_t chain_reach(const struct chain *chain, const struct chain_file *file, int64_t from)
{
	struct dump_reach reach = file_reach(chain, file, from);
	int64_t inherited = INT64_MIN;

	if (!reach.inherits)
		return reach.window;
	while (inherited == INT64_MIN && file > chain->files)
		inherited = file_reach(chain, --file, from).last;
	return MIN(reach.window, inherited);
}

/*
 * A slice repeats the frames that are open at its start, but not those that had been taken for
 * dropped and yet end in it. So the reading starts where the oldest frame of the window began, and
 * goes on to the last slice that may have a frame from before the window's end.
 */
static int chain_focus(struct trace *trace, int64_t from, int64_t to, struct error *error)
{
	struct chain *chain = container_of(trace, struct chain, trace);

	chain->from = from;
	chain->to = to;
	chain->next = chain_find(chain, from);
	while (chain->past > chain->next + 2 &&
	       chain->files[chain->past - 2].start - HOLD_BACK > to &&
	       file_reach(chain, &chain->files[chain->past - 1], to).window >= to)
		chain->past--;
	for (size_t i = chain->next; from != INT64_MIN && i < chain->past; i++)
		chain->from = MIN(chain->from, chain_reach(chain, &chain->files[i], from));
	chain->next = chain_find(chain, chain->from);
	chain->reached = chain->files[chain->next].first;
	chain->reached_time = chain->files[chain->next].start;
	return 0;
}

static void chain_close(struct trace *trace)
{
	struct chain *chain = container_of(trace, struct chain, trace);

	slice_close(&chain->slice);
	id_map_release(&chain->id_map);
	for (size_t i = 0; i < chain->capacity; i++)
		free(chain->files[i].path);
	free(chain->files);
	table_release(&chain->loads);
	names_release(&trace->names);
	free(chain);
}

static struct chain *chain_new(int directory, size_t count)
{
	struct chain *chain = calloc(1, sizeof(*chain));

	if (!chain || array_reserve(chain->files, chain->capacity, count)) {
		free(chain);
		return NULL;
	}
	chain->trace.read = chain_read;
	chain->trace.measure = chain_measure;
	chain->trace.focus = chain_focus;
	chain->trace.piece = chain_piece;
	chain->trace.close = chain_close;
	chain->directory = directory;
	chain->count = count;
	chain->from = INT64_MIN;
	chain->to = INT64_MAX;
	chain->slice.fd = -1;
	chain->id_map.to = &chain->trace.names;
	return chain;
}

static int chain_finish(struct trace **trace, struct chain *chain, bool whole, struct error *error)
{
	int status = whole ? chain_scan(chain, error) : error_no_memory(error);

	if (!status)
		*trace = &chain->trace;
	else if (chain)
		chain_close(&chain->trace);
	return status;
}

int chain_open(struct trace **trace, const struct input_file *const *inputs,
	       const char *const *paths, size_t count, struct error *error)
{
	struct chain *chain = chain_new(-1, count);
	bool whole = chain;

	for (size_t i = 0; whole && i < count; i++) {
		chain->files[i] =
			(struct chain_file){ .path = strdup(paths[i]), .input = inputs[i] };
		whole = chain->files[i].path;
	}
	return chain_finish(trace, chain, whole, error);
}

static bool is_slice(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && !strcmp(suffix, ".stg");
}

/* Slices and flight dumps have different prefixes, and share one counter. */
static int by_number(const void *a, const void *b)
{
	static const char digits[] = "0123456789";
	const char *one = file_entry(a), *other = file_entry(b);

	return strverscmp(one + strcspn(one, digits), other + strcspn(other, digits)) ?:
		       strcmp(one, other);
}

static bool file_name(struct chain_file *file, const char *directory, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0)
		return false;
	*file = (struct chain_file){ .path = path, .entry = strlen(directory) + 1 };
	return true;
}

/* Visit each dump in the directory, in no order, until that fails. Gives 0 or a negative errno. */
static int directory_list(int directory, int (*visit)(void *context, const char *name),
			  void *context)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!listing) {
		result = -errno;
		if (fd >= 0)
			close(fd);
		return result;
	}
	for (errno = 0; !result && (entry = readdir(listing)); errno = 0)
		result = is_slice(entry) ? visit(context, entry->d_name) : 0;
	result = result ?: -errno;
	closedir(listing);
	return result;
}

static int listing_fail(int code, const char *path, struct error *error)
{
	if (code)
		return error_set(error, code, "cannot list %s: %s", path, strerror(-code));
	return error_set(error, -ENOENT, "%s is a directory with no dump (*.stg) in it", path);
}

static int users_add(void *context, const char *entry)
{
	struct chain_users *users = context;
	struct dump_name name;
	size_t at = 0;

	dump_name_parse(&name, entry);
	while (at < users->count && strcmp(users->names[at], name.user) < 0)
		at++;
	if (at < users->count && !strcmp(users->names[at], name.user))
		return 0;
	if (users->count == CHAIN_MAX_USERS)
		return -EUSERS;
	memmove(users->names + at + 1, users->names + at, (users->count++ - at) * TRACE_USER_SIZE);
	memcpy(users->names[at], name.user, TRACE_USER_SIZE);
	return 0;
}

int chain_list_users(struct chain_users *users, int fd, const char *path, struct error *error)
{
	int result;

	users->count = 0;
	result = directory_list(fd, users_add, users);
	return result || !users->count ? listing_fail(result, path, error) : 0;
}

struct listing {
	struct chain *chain;
	const char *path, *user;
};

static int file_add(void *context, const char *entry)
{
	const struct listing *listing = context;
	struct chain *chain = listing->chain;
	struct dump_name name;

	chain->has_renamed |= !dump_name_parse(&name, entry);
	if (strcmp(name.user, listing->user) != 0)
		return 0;
	if (array_reserve(chain->files, chain->capacity, chain->count + 1) ||
	    !file_name(&chain->files[chain->count], listing->path, entry))
		return -ENOMEM;
	chain->files[chain->count++].name = name;
	return 0;
}

int chain_open_directory(struct trace **trace, int fd, const char *path, const char *user,
			 struct error *error)
{
	struct chain *chain = chain_new(fd, 0);
	int result;

	if (!chain)
		return error_no_memory(error);
	result = directory_list(fd, file_add, &(struct listing){ chain, path, user });
	if (result || !chain->count) {
		chain_close(&chain->trace);
		return listing_fail(result, path, error);
	}
	qsort(chain->files, chain->count, sizeof(*chain->files), by_number);
	return chain_finish(trace, chain, true, error);
}
