// SPDX-License-Identifier: MIT
#include "source/bpf/gst_scan.h"

#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

#include "base/util.h"
#include "source/bpf/remote.h"
#include "source/process/threads.h"

#define MAX_ELEMENTS 16384
#define MAX_STACK (128 << 10)
#define MAX_CALLS 64
/* How much of what a subclass adds to GstBaseSrc is searched for a socket. */
#define SOURCE_MEMBERS_SIZE 128

/* Where a pthread_mutex_t has the id of the thread that holds it. */
#define GLIBC_MUTEX_OWNER 8
#define MUSL_MUTEX_OWNER 4
#define MUSL_OWNER_MASK 0x3fffffff

/* The scan in progress, for the macros below. */
static const struct gst_scan *current;
static struct remote remote;

static int read_bytes(void *to, size_t size, uint64_t address)
{
	return remote_read(&remote, address, to, size) == size ? 0 : -1;
}

static void read_text(char *to, size_t size, uint64_t address)
{
	size_t length = strnlen(to, remote_read(&remote, address, to, size - 1));

	memset(to + length, 0, size - length);
}

/* The probes are only for little-endian machines. */
static uint64_t read_number(uint64_t address, size_t size)
{
	uint64_t number = 0;

	read_bytes(&number, size, address);
	return number;
}

#define TARGET (*current->target)
#define read_field(type, object, offset) ((type)read_number((object) + (offset), sizeof(type)))

#include "../../../bpf/gst_objects.h"

static void scan_begin(const struct gst_scan *scan, pid_t thread)
{
	current = scan;
	remote = (struct remote){ .thread = thread };
}

static void scan_one(uint64_t element, uint64_t parent)
{
	struct gst_probe_description found = { .record.kind = GST_RECORD_ELEMENT };

	element_describe(&found.description.element, element, parent);
	found.description.element.traits = element_traits(element);
	current->take(current->context, &found);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static void scan_element(uint64_t element, uint64_t parent, int depth, int *budget)
{
	scan_one(element, parent);
	if (depth == GST_RECORD_MAX_BINS)
		return;
	/* An element that is no bin has something else there, which does not point back to it. */
	for (uint64_t at = read_pointer(element, ABI_BIN_CHILDREN); at && (*budget)-- > 0;
	     at = read_pointer(at, ABI_LIST_NEXT)) {
		uint64_t child = read_pointer(at, ABI_LIST_DATA);

		if (object_parent(child) != element || !is_element(child))
			break;
		scan_element(child, element, depth + 1, budget);
	}
}

void gst_scan_pipeline(const struct gst_scan *scan, __u64 pipeline)
{
	int budget = MAX_ELEMENTS;

	scan_begin(scan, thread_find_alive((pid_t)scan->target->process));
	if (is_element(pipeline))
		scan_element(pipeline, 0, 0, &budget);
	remote_release(&remote);
}

/* The descriptor of @object if that is a GSocket for UDP, and otherwise -1. */
static int socket_fd(uint64_t object)
{
	uint64_t private = object && !(object % 8) ? object_private(object, ABI_SOCKET_PRIVATE) : 0;
	int family = read_field(int, private, ABI_SOCKET_PRIVATE_FAMILY);

	if ((family != AF_INET && family != AF_INET6) ||
	    read_field(int, private, ABI_SOCKET_PRIVATE_TYPE) != ABI_SOCKET_DATAGRAM)
		return -1;
	return read_field(int, private, ABI_SOCKET_PRIVATE_FD);
}

int gst_scan_socket(const struct gst_scan *scan, __u64 element)
{
	int fd = -1;

	scan_begin(scan, thread_find_alive((pid_t)scan->target->process));
	for (int at = 0; fd < 0 && at < SOURCE_MEMBERS_SIZE && element_is_base_source(element);
	     at += 8)
		fd = socket_fd(read_pointer(element, ABI_BASE_SRC_SIZE + at));
	remote_release(&remote);
	return fd;
}

/* The sink pad of the link that @address may be one end of, or zero. */
static uint64_t link_at(uint64_t address)
{
	uint64_t peer = address % 8 ? 0 : read_pointer(address, ABI_PAD_PEER);

	if (!peer || peer % 8 || read_pointer(peer, ABI_PAD_PEER) != address ||
	    pad_is_source(address) == pad_is_source(peer) || !is_element(pad_owner(address)))
		return 0;
	return pad_is_source(address) ? peer : address;
}

/* A push holds the stream lock of the pad that it goes into. */
static bool pad_is_held(uint64_t pad, pid_t thread)
{
	uint64_t mutex = read_pointer(pad, ABI_PAD_STREAM_LOCK);

	return read_field(pid_t, mutex, GLIBC_MUTEX_OWNER) == thread ||
	       (read_field(pid_t, mutex, MUSL_MUTEX_OWNER) & MUSL_OWNER_MASK) == thread;
}

/*
 * Whether buffers get to the sink pad @later from @pad, through its element or its ghost partner.
 */
static bool pad_leads_to(uint64_t pad, uint64_t later)
{
	uint64_t from = read_pointer(later, ABI_PAD_PEER);

	return object_parent(from) == object_parent(pad) || object_parent(from) == pad ||
	       from == object_parent(pad);
}

struct calls {
	uint64_t pads[MAX_CALLS];
	size_t count;
};

static void calls_add(struct calls *calls, uint64_t pad)
{
	for (size_t i = 0; i < calls->count; i++)
		if (calls->pads[i] == pad)
			return;
	if (calls->count < MAX_CALLS)
		calls->pads[calls->count++] = pad;
}

/*
 * Among the pads whose locks the thread holds, the one farthest downstream, which leads to none of
 * the others; or zero.
 */
static uint64_t calls_innermost(const struct calls *calls)
{
	for (size_t i = 0; i < calls->count; i++) {
		bool leads_on = false;

		for (size_t other = 0; other < calls->count; other++)
			leads_on |= other != i && pad_leads_to(calls->pads[i], calls->pads[other]);
		if (!leads_on)
			return calls->pads[i];
	}
	return 0;
}

/* The element farthest upstream of the sink pad @pad, by the first input of each. */
static uint64_t pad_source(uint64_t pad)
{
	uint64_t source = 0;

	for (int i = 0; pad && i < MAX_ELEMENTS; i++) {
		uint64_t from = read_pointer(pad, ABI_PAD_PEER);

		source = pad_owner(from) ?: pad_owner(pad);
		pad = pad_is_ghost(from) ?
			      read_pointer(object_private(from, ABI_GHOST_PRIVATE),
					   ABI_GHOST_PRIVATE_PARTNER) :
			      element_first_pad(pad_owner(from), ABI_ELEMENT_SINK_PADS);
	}
	return source;
}

/*
 * Name the stream after the element @source, or after the nearest bin around it whose name was not
 * generated by GStreamer.
 */
static void stream_name(struct gst_end_info *end, uint64_t source)
{
	for (int depth = 0; depth < GST_RECORD_MAX_BINS; depth++) {
		uint64_t bin = object_parent(source);
		struct gst_element_info info = { 0 };

		element_describe(&info, source, bin);
		read_name(end->pad, source);
		if (!object_parent(bin) ||
		    strncmp(info.name, info.factory, strlen(info.factory)) != 0)
			return;
		source = bin;
	}
}

/*
 * Report a push into the pad @to. We know neither which buffer it was, nor when that left the
 * previous element. So the push comes from a made-up pad that belongs to no element, and has the
 * stream's name.
 */
static void scan_push(pid_t thread, uint64_t to)
{
	uint64_t from = read_pointer(to, ABI_PAD_PEER);
	struct gst_probe_description found = { .record = { .kind = GST_RECORD_LINK,
							   .thread = thread,
							   .id = gst_record_link_id(from) } };

	found.description.link.process = TARGET.process;
	stream_name(&found.description.link.from, pad_source(to));
	end_describe(&found.description.link.to, to);
	current->take(current->context, &found);
	found.record.kind = GST_RECORD_PUSH;
	found.record.key = GST_RECORD_NO_PTS;
	found.record.arg = found.record.id | 1;
	current->take(current->context, &found);
}

static uint64_t pad_pipeline(uint64_t pad)
{
	uint64_t outer = pad_owner(pad);

	for (int depth = 0; depth < GST_RECORD_MAX_BINS && object_parent(outer); depth++)
		outer = object_parent(outer);
	return outer;
}

/*
 * A paused pipeline blocks its threads on purpose. One that is still changing its state does not
 * count as paused, since it may have hung.
 */
static bool pipeline_is_paused(uint64_t pipeline)
{
	return read_field(int, pipeline, ABI_ELEMENT_STATE) != ABI_STATE_PLAYING &&
	       !read_field(int, pipeline, ABI_ELEMENT_PENDING_STATE);
}

bool gst_scan_thread(const struct gst_scan *scan, const struct gst_silent_thread *thread)
{
	uint64_t word, pad, pipeline = 0;
	struct calls calls = { 0 };

	scan_begin(scan, thread->id);
	for (uint64_t at = 0; at < MAX_STACK && !read_bytes(&word, 8, thread->stack + at);
	     at += 8) {
		int budget = MAX_ELEMENTS;

		pad = link_at(word);
		if (!pad)
			continue;
		pipeline = pad_pipeline(pad);
		if (scan->is_new(scan->context, pipeline))
			scan_element(pipeline, 0, 0, &budget);
		if (pad_is_held(pad, thread->own_id) && !pipeline_is_paused(pipeline))
			calls_add(&calls, pad);
	}
	pad = calls_innermost(&calls);
	if (pad)
		scan_push(thread->id, pad);
	remote_release(&remote);
	return pad;
}
