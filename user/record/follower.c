// SPDX-License-Identifier: MIT
#include "record/follower.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/proc_memory.h"
#include "base/util.h"
#include "record/account.h"
#include "store/dump_name.h"

#define SEARCH_PERIOD (400 * NS_PER_MS)
/*
 * Reading every process's name in every search would cost more than the recording. A young process
 * is likely to exec soon, so it is read in each of its first YOUNG_SEARCHES searches. An older one
 * is read once in OLD_INTERVAL searches.
 */
#define YOUNG_SEARCHES 8
#define OLD_INTERVAL 64

struct seen_process {
	pid_t pid;
	uint64_t age; /* the searches that have seen it */
	uint64_t search; /* the latest of them */
	/*
	 * A hash of its start time, stack address and short name when it last failed to match, or
	 * zero.
	 */
	uint64_t identity;
};

_Static_assert(FOLLOW_MAX_NAMES <= 32, "each name has a bit");

/*
 * The text after the last '@' is a user only if it is a valid user name, so "a[@]b" is still a
 * pattern.
 */
static int name_parse(struct follow_name *name, const char *text, size_t length,
		      struct error *error)
{
	struct account account = { .user = FOLLOW_ANY_USER };
	int result = 0;
	char *at;

	memcpy(name->text, text, length);
	memcpy(name->pattern, text, length);
	at = strrchr(name->pattern, '@');
	if (at && at != name->pattern && dump_name_takes_user(at + 1)) {
		*at = '\0';
		result = account_find(&account, at + 1, error);
	}
	name->user = account.user;
	return result;
}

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
		if (name_parse(&list->names[list->count++], text, length, error))
			return -EINVAL;
		text += length;
	} while (*text++);
	return 0;
}

uid_t follow_list_first_user(const struct follow_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->names[i].user != FOLLOW_ANY_USER)
			return list->names[i].user;
	return FOLLOW_ANY_USER;
}

static bool path_matches(const char *pattern, const char *path)
{
	return !fnmatch(pattern, strchr(pattern, '/') ? path : basename(path), 0);
}

/*
 * The name that @pattern matches: that of the program, that of the script which Python runs, or the
 * kernel's short name. NULL if it matches none.
 */
static const char *matching_word(const char *pattern, const char *words, const char *short_name)
{
	if (path_matches(pattern, words))
		return words;
	if (!strncmp(basename(words), "python", strlen("python"))) {
		do
			words += strlen(words) + 1;
		while (*words == '-');
		if (*words && path_matches(pattern, words))
			return words;
	}
	return path_matches(pattern, short_name) ? short_name : NULL;
}

/* Read the start of the command line of @pid into @words, and end it with two zero bytes. */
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

/*
 * Report the process if it matches. Gives false only if it certainly has none of the listed names.
 */
static bool follower_match(struct follower *follower, pid_t pid, const struct proc_stat *stat)
{
	const struct follow_list *list = follower->list;
	const char *found = NULL;
	uid_t user = FOLLOW_ANY_USER;
	char words[1024];

	/* Kernel threads and zombies have no memory, and so no command line. */
	if (pid == getpid() || !stat->resident_pages || !words_read(pid, words, sizeof(words)))
		return true;
	for (size_t i = 0; i < list->count; i++) {
		const struct follow_name *name = &list->names[i];
		const char *word = matching_word(name->pattern, words, stat->name);

		if (!word)
			continue;
		if (user == FOLLOW_ANY_USER && !proc_user(pid, &user))
			return true;
		if (name->user != FOLLOW_ANY_USER && name->user != user)
			continue;
		follower->matched |= 1U << i;
		found = found ?: word;
	}
	if (found)
		follower->found(follower->context, pid, user, basename(found));
	/* A process with the right name but the wrong user may yet change to the right user. */
	return user != FOLLOW_ANY_USER;
}

void follower_examine(struct follower *follower, pid_t pid)
{
	struct proc_stat stat;

	if (proc_stat_read(&stat, pid))
		follower_match(follower, pid, &stat);
}

/*
 * Reading a command line takes a helper thread, which is costly. So it is read again only after an
 * exec or a change of the short name, and each time that the process's age doubles, in case the
 * program rewrites its arguments.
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

void follower_list_unfound(const struct follower *follower, char *text, size_t size)
{
	*text = '\0';
	for (size_t i = 0; i < follower->list->count; i++) {
		size_t used = strlen(text);

		if (!(follower->matched & 1U << i))
			snprintf(text + used, size - used, "%s%s", used ? "," : "",
				 follower->list->names[i].text);
	}
}

void follower_release(struct follower *follower)
{
	table_free_all(&follower->seen);
}
