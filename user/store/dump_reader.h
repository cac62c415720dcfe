/* SPDX-License-Identifier: MIT */
/*
 * Reads a dump, whole or not. What is damaged is left out and noted in the trace's information, and
 * an EVENT_GAP takes the place of its events.
 */
#ifndef STORE_DUMP_READER_H
#define STORE_DUMP_READER_H

#include "model/trace.h"

/* @fd, which may be a pipe, stays the caller's. @path is for messages. Both outlive the trace. */
int dump_reader_open(struct trace **trace, int fd, const char *path, struct error *error);

#endif
