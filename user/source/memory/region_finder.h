/* SPDX-License-Identifier: MIT */
/* Finds the regions of a running process, through /proc. */
#ifndef SOURCE_MEMORY_REGION_FINDER_H
#define SOURCE_MEMORY_REGION_FINDER_H

#include "source/memory/listener.h"

/* What the kernel calls a region. */
#define REGION_LINK FINDER_LINK(REGION_NAME)

/* Search the descriptors of @pid. Fails like @handler, or with -EACCES or -ENOENT. */
int finder_search_fds(pid_t pid, listener_handler *handler, void *context);

/* The same for another memfd of ours, where @link is FINDER_LINK() of its name. */
#define FINDER_LINK(name) "/memfd:" name " (deleted)"
int finder_search_link(pid_t pid, const char *link, listener_handler *handler, void *context);

/*
 * Search the mappings of @pid, for a program that has closed the descriptor. That takes root: a
 * region that cannot be opened gives -EPERM. Regions for which @is_known gives true are skipped,
 * since a child has its parent's region mapped for a moment.
 */
int finder_search_maps(pid_t pid, bool (*is_known)(void *context, ino_t inode),
		       listener_handler *handler, void *context);

/* Whether @pid has loaded the GStreamer plugin. Also true if its mappings cannot be read. */
bool finder_sees_plugin(pid_t pid);

#endif
