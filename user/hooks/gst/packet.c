// SPDX-License-Identifier: MIT
#include "hooks/gst/packet.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <sys/socket.h>

#include "hooks/gst/object.h"

static GstAllocator *system_allocator;

void packet_setup(void)
{
	GstAllocator *allocator = gst_allocator_find(GST_ALLOCATOR_SYSMEM);

	/* GStreamer keeps it until gst_deinit(). */
	if (allocator && allocator->mem_map)
		system_allocator = allocator;
	gst_clear_object(&allocator);
}

/* Gives whether the count has changed. */
static bool socket_update(struct packet_socket *socket)
{
	guint32 counts[SK_MEMINFO_VARS], before = socket->drops;
	socklen_t size = sizeof(counts);
	int saved = errno;

	if (!getsockopt(socket->fd, SOL_SOCKET, SO_MEMINFO, counts, &size))
		socket->drops = counts[SK_MEMINFO_DROPS];
	errno = saved;
	return socket->drops != before;
}

void packet_watch(struct packet_socket *socket, GstElement *source)
{
	g_autoptr(GObject) used = NULL;

	*socket = (struct packet_socket){ 0 };
	if (source && object_has(source, "used-socket", G_TYPE_OBJECT))
		g_object_get(source, "used-socket", &used, NULL);
	if (!used || !object_is_a(used, "GSocket"))
		return;
	g_object_get(used, "fd", &socket->fd, NULL);
	socket->source = source;
	socket_update(socket);
	emit_about(GST_RECORD_SOCKET, source, socket->drops);
}

/* The count is only asked for when a packet is missing. */
static void socket_see(struct packet_socket *socket, const guint8 *head)
{
	guint16 sequence = GST_READ_UINT16_BE(head + 2);

	if (sequence != socket->next_sequence && socket_update(socket))
		emit_about(GST_RECORD_SOCKET, socket->source, socket->drops);
	socket->next_sequence = sequence + 1;
}

/*
 * Read the first bytes of @memory if it is system memory. Mapping any other kind could make a
 * device copy it.
 */
static bool head_read(GstMemory *memory, guint8 *head)
{
	GstMapInfo map;

	if (!memory || memory->size < GST_RECORD_HEAD_SIZE)
		return false;
	/*
	 * The system allocator's mem_map only returns an address. Calling it directly avoids the
	 * locking in gst_memory_map(), which costs the most.
	 */
	if (system_allocator && memory->allocator == system_allocator) {
		const guint8 *data =
			system_allocator->mem_map(memory, memory->maxsize, GST_MAP_READ);

		memcpy(head, data + memory->offset, GST_RECORD_HEAD_SIZE);
		return true;
	}
	if (!gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM) ||
	    !gst_memory_map(memory, &map, GST_MAP_READ))
		return false;
	memcpy(head, map.data, GST_RECORD_HEAD_SIZE);
	gst_memory_unmap(memory, &map);
	return true;
}

void packet_report(struct emitter *emitter, struct packet_socket *socket, GstMemory *memory,
		   bool always)
{
	guint8 head[GST_RECORD_HEAD_SIZE];
	guint32 arg;
	gint64 key;

	if (!head_read(memory, head) || (!always && gst_record_head_kind(head) == GST_HEAD_OTHER))
		return;
	if (socket->source)
		socket_see(socket, head);
	if (emitter->head_epoch == producer_epoch() && !memcmp(head, emitter->head, sizeof(head))) {
		emitter->flags |= GST_RECORD_SAME_HEAD;
		return;
	}
	memcpy(emitter->head, head, sizeof(head));
	emitter->head_epoch = producer_epoch();
	memcpy(&key, head, sizeof(key));
	memcpy(&arg, head + sizeof(key), sizeof(arg));
	emit_unfenced(emitter, GST_RECORD_HEAD, 0, 0, arg, key);
}
