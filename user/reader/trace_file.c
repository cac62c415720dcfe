// SPDX-License-Identifier: MIT
#include "reader/trace_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/import/chrome_rows.h"
#include "store/chain.h"
#include "store/dump_reader.h"

/* Anything else may be a dump, even one that has lost its header. */
static bool looks_like_json(const struct input_file *input)
{
	static const char *const openings[] = { "\x1f\x8b", "\xef\xbb\xbf", "\xff\xfe",
						"\xfe\xff" };
	char head[sizeof(input->head) + 1] = "";
	size_t blank;

	memcpy(head, input->head, input->head_size);
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		if (!strncmp(head, openings[i], strlen(openings[i])))
			return true;
	blank = strspn(head, " \t\r\n");
	return blank == input->head_size || head[blank] == '[' || head[blank] == '{';
}

int trace_file_read(const struct trace_file *file, struct trace **trace, uint32_t tag,
		    const char *const *wanted, struct error *error)
{
	if (file->json)
		return chrome_reader_open(trace, file->json, tag, wanted, error);
	return dump_reader_start(trace, &file->input, file->name, error);
}

static int trace_file_keep(struct trace_file *file, struct error *error)
{
	int fd = input_file_keep(&file->input);

	if (fd < 0)
		return error_set(error, fd, "cannot keep a temporary copy of %s: %s", file->name,
				 strerror(-fd));
	close(file->fd);
	file->fd = fd;
	return 0;
}

static int trace_file_probe(struct trace_file *file, struct error *error)
{
	struct trace *trace;
	int status = trace_file_read(file, &trace, 0, NULL, error);

	if (status)
		return status;
	memcpy(file->boot_id, trace->info.boot_id, sizeof(file->boot_id));
	file->recording = trace->info.first.recording;
	file->start = trace->info.start.monotonic;
	trace->close(trace);
	return 0;
}

static int directory_probe(const struct trace_file *file, struct error *error)
{
	struct chain_users users;
	struct trace *trace;
	int status = chain_list_users(&users, file->fd, file->name, error);

	status = status ?: chain_open_directory(&trace, file->fd, file->name, *users.names, error);
	if (!status)
		trace->close(trace);
	return status;
}

static int trace_file_load(struct trace_file *file, unsigned int keep, struct ticker ticker,
			   struct error *error)
{
	int status = input_file_open(&file->input, file->fd);
	struct stat kind;
	bool is_json;

	file->is_directory = status == -EISDIR;
	if (file->is_directory)
		return directory_probe(file, error);
	if (status)
		return error_set(error, status, "cannot read %s: %s", file->name,
				 strerror(-status));
	if (!file->input.head_size)
		return error_set(error, -ENODATA, "%s is empty", file->name);
	is_json = looks_like_json(&file->input);
	/* A device such as /dev/zero has no end to copy up to. */
	if (!file->input.seekable && keep & (is_json ? KEEP_JSON : KEEP_DUMP)) {
		if (!fstat(file->fd, &kind) && S_ISCHR(kind.st_mode))
			return error_set(error, -EMEDIUMTYPE, "%s is a device, not a dump or JSON",
					 file->name);
		status = trace_file_keep(file, error);
	}
	if (status || !is_json)
		return status || !file->input.seekable ? status : trace_file_probe(file, error);
	file->json = calloc(1, sizeof(*file->json));
	if (!file->json)
		return error_no_memory(error);
	return chrome_file_load(file->json, &file->input, file->name, ticker, error) ?:
		       chrome_rows_choose(file->json, file->name, error);
}

static void trace_file_free(struct trace_file *file)
{
	if (file->json)
		chrome_file_release(file->json);
	free(file->json);
	free(file->name);
	close(file->fd);
	free(file);
}

int trace_file_open(struct trace_file **result, int fd, const char *name, unsigned int keep,
		    struct ticker ticker, struct error *error)
{
	struct trace_file *file = calloc(1, sizeof(*file));
	int status;

	if (!file) {
		close(fd);
		return error_no_memory(error);
	}
	file->users = 1;
	file->fd = fd;
	file->name = strdup(name);
	status = file->name ? trace_file_load(file, keep, ticker, error) : error_no_memory(error);
	if (status)
		trace_file_free(file);
	else
		*result = file;
	return status;
}

struct trace_file *trace_file_share(struct trace_file *file)
{
	file->users++;
	return file;
}

void trace_file_drop(struct trace_file *file)
{
	if (!--file->users)
		trace_file_free(file);
}
