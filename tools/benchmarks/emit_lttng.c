// SPDX-License-Identifier: MIT
/* The ns that an LTTng-UST tracepoint takes. Fails where LTTng-UST is not installed. */
#if __has_include(<lttng/tracepoint.h>)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "emit_tracepoint.h"

#include "emit.h"

static void burst(void)
{
	for (int64_t i = 0; i < BURST_EVENTS; i++)
		lttng_ust_tracepoint(bench, event, i & 1, 1, i / 2);
}

int main(void)
{
	bursts_time(burst);
	return 0;
}
#else
int main(void)
{
	return 1;
}
#endif
