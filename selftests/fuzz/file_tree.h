/* SPDX-License-Identifier: MIT */
/*
 * A made-up /proc or /sys, whose files the input fills. Each section of the input starts with a
 * form feed, and has a path on its first line and that file's text after it. A section without a
 * known path ends a round, and the caller then reads the files.
 */
#ifndef FUZZ_FILE_TREE_H
#define FUZZ_FILE_TREE_H

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz/target.h"

#define TREE_MAX_FILES 64

static struct {
	char root[PATH_MAX / 2];
	const char *const *paths; /* they end with NULL */
	int fds[TREE_MAX_FILES];
	bool filled[TREE_MAX_FILES];
} tree;

static inline int tree_unlink(const char *path, const struct stat *status, int kind, struct FTW *at)
{
	return remove(path);
}

static inline void tree_remove(void)
{
	nftw(tree.root, tree_unlink, 8, FTW_DEPTH | FTW_PHYS);
}

/* Leaves the whole of @below in @path, and makes the directories on its way. */
static inline char *tree_prepare(char path[PATH_MAX], const char *below)
{
	snprintf(path, PATH_MAX, "%s%s", tree.root, below);
	for (char *slash = path + strlen(tree.root); (slash = strchr(slash + 1, '/'));
	     *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	return path;
}

/* Empty all files. True the first time, when they are made. */
static inline bool tree_reset(const char *const *paths)
{
	bool is_new = !tree.paths;
	char path[PATH_MAX];

	if (is_new) {
		snprintf(tree.root, sizeof(tree.root), "%s/tree-XXXXXX",
			 getenv("TMPDIR") ?: "/tmp");
		require(mkdtemp(tree.root) && !atexit(tree_remove));
		tree.paths = paths;
	}
	for (size_t i = 0; paths[i]; i++) {
		require(i < TREE_MAX_FILES);
		if (is_new)
			tree.fds[i] = creat(tree_prepare(path, paths[i]), 0600);
		require(tree.fds[i] >= 0 && (!tree.filled[i] || !ftruncate(tree.fds[i], 0)));
		tree.filled[i] = false;
	}
	return is_new;
}

/* Write the files of one round. They change in place, as the kernel's do. */
static inline void tree_fill(struct cursor *in)
{
	for (bool known = true; known && cursor_left(in);) {
		const uint8_t *end = memchr(in->at + 1, '\f', cursor_left(in) - 1) ?: in->end;
		struct cursor section = { in->at + 1, end, false };
		char *path = take_line(&section);
		ssize_t size = (ssize_t)cursor_left(&section);
		size_t i = 0;

		while (tree.paths[i] && strcmp(tree.paths[i], path) != 0)
			i++;
		known = tree.paths[i];
		if (known) {
			require(pwrite(tree.fds[i], section.at, size, 0) == size &&
				!ftruncate(tree.fds[i], size));
			tree.filled[i] = true;
		}
		free(path);
		in->at = end;
	}
}

#endif
