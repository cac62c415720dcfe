/* SPDX-License-Identifier: MIT */
/*
 * Makes GStreamer's dispatch of tracer hooks cheap, for as long as ours is the only tracer.
 *
 * Once a tracer exists, GStreamer reads the clock and makes two lookups in a hash table at every
 * place that has a hook, whether or not the hook is in use. Each reference to a buffer or a pad is
 * such a place, so there are over a hundred for one RTP packet. That costs twice as much as all
 * that the plugin does itself.
 */
#ifndef HOOKS_GST_DISPATCH_H
#define HOOKS_GST_DISPATCH_H

/* Call this before the first hook is registered. */
void dispatch_watch(void);

/*
 * Call this after the last. From then on, the time that GStreamer passes to a hook means nothing.
 */
void dispatch_shorten(void);

#endif
