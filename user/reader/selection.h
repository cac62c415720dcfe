/* SPDX-License-Identifier: MIT */
/* Opening a query on the part of a trace that its owner has selected. */
#ifndef READER_SELECTION_H
#define READER_SELECTION_H

#include "reader/query.h"

int query_open(struct query **query, struct stagetrace_trace *owner);

#endif
