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

int trace_file_read(const struct trace_file *member, struct trace **trace, uint32_t tag,
		    const char *const *wanted, struct error *error)
{
	if (member->json)
		return chrome_reader_open(trace, member->json, tag, wanted, error);
	return dump_reader_start(trace, &member->input, member->name, error);
}

static int trace_file_keep(struct trace_file *member, struct error *error)
{
	int fd = input_file_keep(&member->input);

	if (fd < 0)
		return error_set(error, fd, "cannot keep a temporary copy of %s: %s", member->name,
				 strerror(-fd));
	close(member->fd);
	member->fd = fd;
	return 0;
}

static int trace_file_probe(struct trace_file *member, struct error *error)
{
	struct trace *trace;
	int status = trace_file_read(member, &trace, 0, NULL, error);

	if (status)
		return status;
	memcpy(member->boot_id, trace->info.boot_id, sizeof(member->boot_id));
	member->recording = trace->info.first.recording;
	member->start = trace->info.start.monotonic;
	trace->close(trace);
	return 0;
}

static int directory_probe(const struct trace_file *member, struct error *error)
{
	struct chain_users users;
	struct trace *trace;
	int status = chain_list_users(&users, member->fd, member->name, error);

	status =
		status ?:
			 chain_open_directory(&trace, member->fd, member->name, *users.names, error);
	if (!status)
		trace->close(trace);
	return status;
}

static int trace_file_load(struct trace_file *member, unsigned int keep, struct ticker ticker,
			   struct error *error)
{
	int status = input_file_open(&member->input, member->fd);
	struct stat kind;
	bool is_json;

	member->is_directory = status == -EISDIR;
	if (member->is_directory)
		return directory_probe(member, error);
	if (status)
		return error_set(error, status, "cannot read %s: %s", member->name,
				 strerror(-status));
	if (!member->input.head_size)
		return error_set(error, -ENODATA, "%s is empty", member->name);
	is_json = looks_like_json(&member->input);
	/* A device such as /dev/zero has no end to copy up to. */
	if (!member->input.seekable && keep & (is_json ? KEEP_JSON : KEEP_DUMP)) {
		if (!fstat(member->fd, &kind) && S_ISCHR(kind.st_mode))
			return error_set(error, -EMEDIUMTYPE, "%s is a device, not a dump or JSON",
					 member->name);
		status = trace_file_keep(member, error);
	}
	if (status || !is_json)
		return status || !member->input.seekable ? status : trace_file_probe(member, error);
	member->json = calloc(1, sizeof(*member->json));
	if (!member->json)
		return error_no_memory(error);
	return chrome_file_load(member->json, &member->input, member->name, ticker, error) ?:
		       chrome_rows_choose(member->json, member->name, error);
}

static void trace_file_free(struct trace_file *member)
{
	if (member->json)
		chrome_file_release(member->json);
	free(member->json);
	free(member->name);
	close(member->fd);
	free(member);
}

int trace_file_open(struct trace_file **result, int fd, const char *name, unsigned int keep,
		    struct ticker ticker, struct error *error)
{
	struct trace_file *member = calloc(1, sizeof(*member));
	int status;

	if (!member) {
		close(fd);
		return error_no_memory(error);
	}
	member->users = 1;
	member->fd = fd;
	member->name = strdup(name);
	status = member->name ? trace_file_load(member, keep, ticker, error) :
				error_no_memory(error);
	if (status)
		trace_file_free(member);
	else
		*result = member;
	return status;
}

struct trace_file *trace_file_share(struct trace_file *member)
{
	member->users++;
	return member;
}

void trace_file_drop(struct trace_file *member)
{
	if (!--member->users)
		trace_file_free(member);
}
