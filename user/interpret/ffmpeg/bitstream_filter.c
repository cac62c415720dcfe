// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/bitstream_filter.h"

void bitstream_filter_enter(struct bitstream_filter *filter, struct context *context,
			    const struct call *call)
{
	const struct origin *from = handoffs_find(&context->handoffs, call);

	if (from)
		filter->recent[filter->count++ % BITSTREAM_FILTER_MEMORY] =
			(struct rewritten_packet){ call->item.pts, *from };
}

/* A filter that changes the time stamp, as setts does, leaves the data where it is. */
void bitstream_filter_return(const struct bitstream_filter *filter, struct context *context,
			     const struct call *call)
{
	if (call->function != FFMPEG_BITSTREAM_OUT || call->result < 0)
		return;
	for (size_t back = 1; back <= MIN(filter->count, BITSTREAM_FILTER_MEMORY); back++) {
		const struct rewritten_packet *packet =
			&filter->recent[(filter->count - back) % BITSTREAM_FILTER_MEMORY];

		if (packet->pts == call->item.pts) {
			context_hand_off(context, call, packet->origin, NULL);
			return;
		}
	}
}
