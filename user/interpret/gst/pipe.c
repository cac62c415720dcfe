// SPDX-License-Identifier: MIT
#include "interpret/gst/pipe.h"

#define MAX_PIPES 256
#define MAX_WRITES 1024 /* the most writes that the reader can be behind by */

struct write {
	uint64_t start, end;
	int64_t pts;
	struct gst_parent frame;
};

struct gst_pipe {
	const struct gst_element *reader; /* only compared */
	bool broken; /* some of its bytes were not seen, so positions mean nothing */
	uint64_t written, read;
	uint64_t cut; /* how many bytes a parser has cut into frames */
	struct write writes[MAX_WRITES];
	uint64_t count;
};

static struct gst_pipe *pipe_get(struct gst_topology *topology, const struct gst_element *element)
{
	struct gst_pipe *pipe = table_get(&topology->pipes, element->info.pipe);

	if (!pipe && topology->pipes.count < MAX_PIPES)
		pipe = event_queue_allocate(&topology->output->event_queue, &topology->pipes,
					    element->info.pipe, sizeof(*pipe));
	if (pipe)
		pipe->broken |= !gst_element_saw_all(topology, element);
	return pipe;
}

void gst_pipe_write(struct gst_topology *topology, struct gst_element *sink,
		    const struct gst_buffer *buffer)
{
	struct gst_pipe *pipe = pipe_get(topology, sink);

	if (!pipe || !buffer->size)
		return;
	pipe->writes[pipe->count++ % MAX_WRITES] =
		(struct write){ pipe->written, pipe->written + buffer->size, buffer->pts,
				gst_frame_parent(buffer->frame, sink->stage) };
	pipe->written += buffer->size;
}

/* The latest write if @back is 1, the one before if it is 2, and so on; or NULL. */
static const struct write *pipe_write_at(const struct gst_pipe *pipe, uint64_t back)
{
	return pipe && !pipe->broken && back <= MIN(pipe->count, MAX_WRITES) ?
		       &pipe->writes[(pipe->count - back) % MAX_WRITES] :
		       NULL;
}

static const struct write *pipe_find(const struct gst_pipe *pipe, uint64_t position)
{
	const struct write *write;

	for (uint64_t back = 1; (write = pipe_write_at(pipe, back)) && position < write->end;
	     back++)
		if (position >= write->start)
			return write;
	return NULL;
}

struct gst_parent gst_pipe_read(const struct gst_exit *exit, struct gst_frame *chunk)
{
	struct gst_pipe *pipe = pipe_get(exit->topology, exit->element);
	const struct write *write = pipe ? pipe_find(pipe, pipe->read) : NULL;
	bool whole = write && write->start == pipe->read &&
		     write->end - write->start == exit->buffer->size;

	if (!pipe)
		return (struct gst_parent){ 0 };
	chunk->pipe = exit->element->info.pipe;
	pipe->reader = exit->element;
	pipe->read += exit->buffer->size;
	/* If more was read than written, a program that is not traced writes to the pipe too. */
	pipe->broken |= pipe->read > pipe->written;
	return whole ? write->frame : (struct gst_parent){ 0 };
}

/* A container keeps each frame's time, to the millisecond at least. */
static struct gst_parent pipe_find_time(const struct gst_pipe *pipe, int64_t pts)
{
	const struct write *write, *found = NULL;

	for (uint64_t back = 1; pts >= 0 && (write = pipe_write_at(pipe, back)); back++) {
		if (write->start >= pipe->read || write->pts < 0 || !write->frame.stream.known)
			continue;
		if (llabs(write->pts - pts) < NS_PER_MS)
			found = write;
		else if (write->pts < pts - NS_PER_S)
			break;
	}
	return found ? found->frame : (struct gst_parent){ 0 };
}

/*
 * A parser gives out the bytes that it read, in order, but may change a header's length. So a frame
 * is matched to the write that contains its middle. If the two end at nearly the same offset, the
 * next frame is taken to start where that write ends.
 */
struct gst_parent gst_pipe_cut(const struct gst_exit *exit, const struct gst_frame *chunk)
{
	struct gst_pipe *pipe = table_get(&exit->topology->pipes, chunk->pipe);
	uint64_t size = exit->buffer->size;
	const struct write *write;

	if (exit->element->behaviour.role == GST_ROLE_DEMUXER)
		return pipe_find_time(pipe, exit->pts);
	if (!pipe || !size)
		return (struct gst_parent){ 0 };
	write = pipe_find(pipe, pipe->cut + size / 2);
	pipe->cut += size;
	if (write && llabs((int64_t)(write->end - pipe->cut)) < (int64_t)size / 2)
		pipe->cut = write->end;
	return write ? write->frame : (struct gst_parent){ 0 };
}

/*
 * Free the pipe's state when its reader stops. When the writer stops, keep it for a reader that may
 * still come, unless the table is full.
 */
void gst_pipe_leave(struct gst_topology *topology, const struct gst_element *element)
{
	const struct gst_pipe *pipe = table_get(&topology->pipes, element->info.pipe);

	if (pipe &&
	    (pipe->reader == element || (!pipe->reader && topology->pipes.count == MAX_PIPES)))
		free(table_remove(&topology->pipes, element->info.pipe));
}
