/* SPDX-License-Identifier: MIT */
/* The heads of RTP packets, and the count of those that a source's own socket has discarded. */
#ifndef HOOKS_GST_PACKET_H
#define HOOKS_GST_PACKET_H

#include "hooks/gst/emit.h"

struct packet_socket {
	const GstElement *source; /* only its address is used; NULL where there is no socket */
	int fd;
	guint32 drops;
	guint16 next_sequence;
};

/* Once, before the functions below. */
void packet_setup(void);

/* If @source, which may be NULL, reads from a socket, say how much that has discarded so far. */
void packet_watch(struct packet_socket *socket, GstElement *source);

/* Report the head of the buffer with this memory: with @always any, and otherwise a packet's. */
void packet_report(struct emitter *emitter, struct packet_socket *socket, GstMemory *memory,
		   bool always);

#endif
