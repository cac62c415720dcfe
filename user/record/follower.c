// SPDX-License-Identifier: MIT
#include "record/follower.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/proc_memory.h"
#include "base/util.h"

#define SEARCH_PERIOD (400 * NS_PER_MS)
/*
 * Reading every process's name each time would cost more than the recording. A young one is likely
 * to exec soon, and is read on every search. An older one is read on every so many.
 */
#define YOUNG_SEARCHES 8
#define OLD_INTERVAL 64

struct seen_process {
	pid_t pid;
	uint64_t age; /* the searches that have seen it */
	uint64_t search; /* the latest of them */
	uint64_t identity; /* with which it had no listed name, or zero */
};

int follow_list_parse(void *field, const char *text, struct error *error)
{
	struct follow_list *list = field;

	do {
		size_t length;

		text += strspn(text, " ");
		length = strcspn(text, ",");
		if (!length || length >= FOLLOW_NAME_SIZE)
			return error_set(error, -EINVAL,
					 "give names of 1 to %d bytes, such as detector,encoder",
					 FOLLOW_NAME_SIZE - 1);
		if (list->count == FOLLOW_MAX_NAMES)
			return error_set(error, -E2BIG, "more than %d names", FOLLOW_MAX_NAMES);
		memcpy(list->names[list->count++], text, length);
		text += length;
	} while (*text++);
	return 0;
}

static bool is_listed(const struct follow_list *list, const char *path)
{
	for (size_t i = 0; i < list->count; i++)
		if (!fnmatch(list->names[i], strchr(list->names[i], '/') ? path : basename(path),
			     0))
			return true;
	return false;
}

/* The program, or the script that Python runs. */
static const char *listed_word(const struct follow_list *list, const char *words)
{
	if (is_listed(list, words))
		return words;
	if (strncmp(basename(words), "python", strlen("python")) != 0)
		return NULL;
	do
		words += strlen(words) + 1;
	while (*words == '-');
	return *words && is_listed(list, words) ? words : NULL;
}

/* The start of its command line, with two zero bytes after it. */
static bool words_read(pid_t pid, char *words, size_t size)
{
	FILE *file = proc_memory_open(pid, "cmdline");
	size_t length;

	if (!file)
		return false;
	length = fread(words, 1, size - 2, file);
	fclose(file);
	memset(words + length, 0, 2);
	return length;
}

/* Gives false only if it is sure that the process has no listed name. */
static bool follower_match(struct follower *follower, pid_t pid, const struct proc_stat *stat)
{
	char words[1024];
	const char *name;

	/* Kernel threads and zombies have no memory, and so no command line. */
	if (pid == getpid() || !stat->resident_pages || !words_read(pid, words, sizeof(words)))
		return true;
	name = listed_word(follower->list, words);
	if (!name && is_listed(follower->list, stat->name))
		name = stat->name;
	if (name)
		follower->found(follower->context, pid, basename(name));
	return name;
}

void follower_examine(struct follower *follower, pid_t pid)
{
	struct proc_stat stat;

	if (proc_stat_read(&stat, pid))
		follower_match(follower, pid, &stat);
}

/*
 * A command line costs a thread to read, so it is read again only after an exec or a new short
 * name, and, for a program that rewrites its arguments, each time that its age doubles.
 */
static void follower_visit(void *context, pid_t pid)
{
	struct follower *follower = context;
	struct seen_process *seen = table_get(&follower->seen, pid);
	struct proc_stat stat;
	uint64_t identity;
	bool doubled;

	if (!seen &&
	    (!(seen = calloc(1, sizeof(*seen))) || table_put(&follower->seen, pid, seen))) {
		free(seen);
		return;
	}
	seen->pid = pid;
	seen->search = follower->searches;
	seen->age++;
	doubled = !(seen->age & (seen->age - 1));
	if ((seen->age > YOUNG_SEARCHES && !doubled && (seen->age + pid) % OLD_INTERVAL) ||
	    !proc_stat_read(&stat, pid))
		return;
	identity = hash_text(stat.start_ticks ^ stat.stack_start, stat.name) | 1;
	if (doubled || identity != seen->identity)
		seen->identity = follower_match(follower, pid, &stat) ? 0 : identity;
}

static void follower_forget_gone(struct follower *follower)
{
	struct table alive = { 0 };
	struct seen_process *seen;

	table_for_each(&follower->seen, seen)
		if (seen->search != follower->searches || table_put(&alive, seen->pid, seen))
			free(seen);
	table_release(&follower->seen);
	follower->seen = alive;
}

void follower_search(struct follower *follower, int64_t now)
{
	follower->due = now + SEARCH_PERIOD;
	if (!proc_list("/proc", follower_visit, follower))
		return;
	follower_forget_gone(follower);
	follower->searches++;
}

void follower_release(struct follower *follower)
{
	table_free_all(&follower->seen);
}
