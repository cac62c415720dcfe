// SPDX-License-Identifier: MIT
#include "hooks/gst/shared.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hooks/gst/emit.h"
#include "hooks/gst/imports.h"
#include "hooks/gst/object.h"

struct mapping {
	uintptr_t start, end;
	guint64 position; /* of its start: a hash of the file, plus the offset in it */
	bool shared;
};

/* The mappings that this thread has looked up last, since reading /proc/self/maps is slow. */
static __thread struct mapping mappings[8];
static __thread unsigned int next_mapping;

static gsize (*buffer_extract)(GstBuffer *, gsize, gpointer, gsize);

static void mapping_read(struct mapping *mapping, uintptr_t address)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL, rights[5];
	unsigned int major, minor;
	guint64 offset, inode;
	size_t size;

	while (maps && getline(&line, &size, maps) > 0) {
		struct mapping found;

		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
		if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %x:%x %" SCNu64,
			   &found.start, &found.end, rights, &offset, &major, &minor,
			   &inode) != 7 ||
		    address < found.start || address >= found.end)
			continue;
		found.position = (inode ^ (guint64)major << 52 ^ (guint64)minor << 32) *
					 0x9e3779b97f4a7c15ULL +
				 offset;
		found.shared = rights[3] == 's';
		*mapping = found;
		break;
	}
	free(line);
	if (maps)
		fclose(maps);
}

static const struct mapping *mapping_find(uintptr_t address)
{
	struct mapping *mapping;

	for (mapping = mappings; mapping < mappings + G_N_ELEMENTS(mappings); mapping++)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	mapping = &mappings[next_mapping++ % G_N_ELEMENTS(mappings)];
	*mapping = (struct mapping){ address, address + 1, 0, false };
	mapping_read(mapping, address);
	return mapping;
}

static void report_address(const void *data)
{
	const struct mapping *mapping = mapping_find((uintptr_t)data);

	if (mapping->shared)
		emit(emitter_get(), GST_RECORD_SHARED, 0, 0, 0,
		     (gint64)(mapping->position + ((uintptr_t)data - mapping->start)));
}

static gsize on_extract(GstBuffer *buffer, gsize offset, gpointer to, gsize size)
{
	int saved = errno;

	if (producer_enabled())
		report_address(to);
	errno = saved;
	return buffer_extract(buffer, offset, to, size);
}

/* Elements such as shmsink and shmsrc are recognised by their "socket-path" property. */
bool shared_watch(GstElement *element)
{
	if (!object_has(element, "socket-path", G_TYPE_STRING))
		return false;
	if (element->numsinkpads)
		imports_redirect(G_OBJECT_GET_CLASS(element)->set_property, "gst_buffer_extract",
				 on_extract, (void **)&buffer_extract);
	return true;
}

void shared_report(GstMemory *memory)
{
	GstMapInfo map;

	if (!gst_memory_map(memory, &map, GST_MAP_READ))
		return;
	report_address(map.data);
	gst_memory_unmap(memory, &map);
}

void shared_forget(void)
{
	memset(mappings, 0, sizeof(mappings));
}
