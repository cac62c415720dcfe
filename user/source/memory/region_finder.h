/* SPDX-License-Identifier: MIT */
/* Finds the regions of a running process, through /proc. */
#ifndef SOURCE_MEMORY_REGION_FINDER_H
#define SOURCE_MEMORY_REGION_FINDER_H

#include "source/memory/listener.h"

/* What the kernel calls a region. */
#define REGION_LINK FINDER_LINK(REGION_NAME)

/* Among its descriptors. Fails like @handler, or with -EACCES or -ENOENT. */
int finder_search_fds(pid_t pid, listener_handler *handler, void *context);

/* The same for another memfd of ours, where @link is FINDER_LINK() of its name. */
#define FINDER_LINK(name) "/memfd:" name " (deleted)"
int finder_search_link(pid_t pid, const char *link, listener_handler *handler, void *context);

/*
 * Among its mappings, for a program that has closed the descriptor. That takes root: a region
 * that cannot be opened gives -EPERM. A child has its parent's region for a moment, which
 * @is_known.
 */
int finder_search_maps(pid_t pid, bool (*is_known)(void *context, ino_t inode),
		       listener_handler *handler, void *context);

/* Whether it has loaded the GStreamer plugin, or may have. */
bool finder_sees_plugin(pid_t pid);

#endif
