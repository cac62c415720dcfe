/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_FENCE_H
#define ST_FENCE_H

/* Makes @count DMA fences, and signals each on @cpu: from an interrupt, if that is another one. */
int fence_run(unsigned int count, unsigned int cpu, bool failed);

#endif
