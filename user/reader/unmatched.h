/* SPDX-License-Identifier: MIT */
/* The names in a filter that match nothing, which are likely to be typing mistakes. */
#ifndef READER_UNMATCHED_H
#define READER_UNMATCHED_H

#include "reader/alignment.h"

/* After a replay, add a remark for each that lists the known names. Gives 0 or -ENOMEM. */
int unmatched_remark(struct trace_info *info, const struct filter *filter,
		     const struct alignment *alignment);

#endif
