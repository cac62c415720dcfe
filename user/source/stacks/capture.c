// SPDX-License-Identifier: MIT
#include "source/stacks/capture.h"

#include <stdlib.h>
#include <string.h>

#include "base/proc_memory.h"

#define MAX_STACK_BYTES (32 << 20)
/* The queue grows this large only if the recorder has stopped making passes. */
#define MAX_BYTES (48 << 20)

struct capture *captures_add(struct captures *captures, const struct capture *head,
			     const void *stack, size_t size)
{
	struct capture *capture;

	size = captures->bytes < MAX_STACK_BYTES ? size : 0;
	capture = captures->bytes < MAX_BYTES ? malloc(sizeof(*capture) + size) : NULL;
	if (!capture)
		return NULL;
	*capture = *head;
	capture->size = size;
	if (size)
		memcpy(capture->stack, stack, size);
	list_append(&captures->list, &capture->link);
	captures->bytes += sizeof(*capture) + size;
	return capture;
}

void captures_read_rest(struct captures *captures, struct capture *capture, size_t size)
{
	uintptr_t start = capture->registers.values[STACK_SP] + capture->size;

	if (!capture->is_partial || !capture->size || size <= capture->size ||
	    captures->bytes >= MAX_STACK_BYTES || !(capture->rest = malloc(size - capture->size)))
		return;
	capture->rest_size = proc_memory_read_directly(capture->thread, start, capture->rest,
						       size - capture->size);
	capture->is_partial = capture->size + capture->rest_size == size;
	captures->bytes += capture->rest_size;
}

void captures_join(struct captures *to, struct captures *from)
{
	for (struct list_link *link; (link = from->list.first);) {
		list_remove(&from->list, link);
		list_append(&to->list, link);
	}
	to->bytes += from->bytes;
	from->bytes = 0;
}

void captures_release(struct captures *captures)
{
	struct capture *capture = list_first(&captures->list, struct capture, link), *next;

	for (; capture; capture = next) {
		next = list_next(capture, link);
		free(capture->python);
		free(capture->rest);
		free(capture);
	}
	*captures = (struct captures){ 0 };
}
