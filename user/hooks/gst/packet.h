/* SPDX-License-Identifier: MIT */
/* Reports the headers of RTP packets, and how many packets a source's own socket has discarded. */
#ifndef HOOKS_GST_PACKET_H
#define HOOKS_GST_PACKET_H

#include "hooks/gst/emit.h"

struct packet_socket {
	const GstElement *source; /* only its address is used; NULL where there is no socket */
	int fd;
	guint32 drops;
	guint16 next_sequence;
};

/* Call this once, before the functions below. */
void packet_setup(void);

/* If @source, which may be NULL, reads from a socket, say how much that has discarded so far. */
void packet_watch(struct packet_socket *socket, GstElement *source);

/*
 * Report the first bytes of @memory if they look like a packet's header, or with @always in any
 * case.
 */
void packet_report(struct emitter *emitter, struct packet_socket *socket, GstMemory *memory,
		   bool always);

#endif
