/* SPDX-License-Identifier: MIT */
/* A callback that is told the progress of a long job. */
#ifndef BASE_TICKER_H
#define BASE_TICKER_H

struct ticker {
	/* @share is from 0 to 1, or negative if unknown. A @task of NULL says that it is over. */
	void (*tell)(void *context, const char *task, double share);
	void *context;
};

static inline void ticker_tell(const struct ticker *ticker, const char *task, double share)
{
	if (ticker->tell)
		ticker->tell(ticker->context, task, share);
}

#endif
