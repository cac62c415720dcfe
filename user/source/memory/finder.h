/* SPDX-License-Identifier: MIT */
/* Finds the regions of a running process, through /proc. */
#ifndef SOURCE_MEMORY_FINDER_H
#define SOURCE_MEMORY_FINDER_H

#include "source/memory/listener.h"

/* Among its descriptors. Fails like @handler, or with -EACCES or -ENOENT. */
int finder_search_fds(pid_t pid, listener_handler *handler, void *context);

/*
 * Among its mappings, for a program that has closed the descriptor. That takes root: a region
 * that cannot be opened gives -EPERM.
 */
int finder_search_maps(pid_t pid, listener_handler *handler, void *context);

#endif
