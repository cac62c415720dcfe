/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads GStreamer's objects in another process, to give the facts that the plugin gives. Both the
 * probes and the recorder include it, after they have defined:
 *
 *   TARGET                              the process's struct gst_probe_target
 *   read_field(type, object, offset)    zero where there is no such memory
 *   read_bytes(to, size, address)
 *   read_text(to, size, address)        a string, which is cut to fit
 *
 * The process runs on meanwhile, so any value may be rubbish, and every loop has a bound.
 */
#ifndef BPF_GST_OBJECTS_H
#define BPF_GST_OBJECTS_H

#include "gst_abi.h"
#include "uapi/gst_probes.h"

#define OBJECTS_INLINE static inline __attribute__((always_inline))
#define MAX_TEMPLATES 32
#define MAX_METADATA 8
/* GLib's limit for the private structs of a type and its ancestors. */
#define MAX_PRIVATE 65536

#define read_pointer(object, offset) read_field(__u64, object, offset)
#define read_name(to, object) read_text(to, sizeof(to), read_pointer(object, ABI_OBJECT_NAME))

OBJECTS_INLINE __u64 object_parent(__u64 object)
{
	return read_pointer(object, ABI_OBJECT_PARENT);
}

/*
 * The private struct that @object points to at @offset, or zero. Types cannot be read from outside,
 * but GLib puts such a struct just before its object, where hardly any other member points.
 */
OBJECTS_INLINE __u64 object_private(__u64 object, __u32 offset)
{
	__u64 private = read_pointer(object, offset);

	return object - private - 1 < MAX_PRIVATE ? private : 0;
}

OBJECTS_INLINE __u64 element_first_pad(__u64 element, __u32 pads)
{
	return read_pointer(read_pointer(element, pads), ABI_LIST_DATA);
}

/* The private struct of @element if that is a GstBaseSink, and otherwise zero. */
OBJECTS_INLINE __u64 sink_private(__u64 element)
{
	if (read_field(__u16, element, ABI_ELEMENT_SOURCE_COUNT) ||
	    object_parent(read_pointer(element, ABI_BASE_SINK_PAD)) != element)
		return 0;
	return object_private(element, ABI_BASE_SINK_PRIVATE);
}

OBJECTS_INLINE bool element_is_base_source(__u64 element)
{
	return !read_field(__u16, element, ABI_ELEMENT_SINK_COUNT) &&
	       object_parent(read_pointer(element, ABI_BASE_SRC_PAD)) == element &&
	       object_private(element, ABI_BASE_SRC_PRIVATE);
}

/* Of the things that a queue may hold, only a buffer has a function to dispose of it. */
OBJECTS_INLINE bool is_buffer(__u64 object)
{
	return read_pointer(object, ABI_MINI_DISPOSE) - TARGET.code_start <
	       TARGET.code_end - TARGET.code_start;
}

OBJECTS_INLINE bool pad_is_ghost(__u64 pad)
{
	return read_pointer(pad, ABI_PAD_ITERATE_LINKS) == TARGET.ghost_function;
}

OBJECTS_INLINE bool pad_is_source(__u64 pad)
{
	return read_field(__u32, pad, ABI_PAD_DIRECTION) == ABI_DIRECTION_SRC;
}

/* The element that has @pad. For a ghost pad or its internal proxy pad, that is the bin. */
OBJECTS_INLINE __u64 pad_owner(__u64 pad)
{
	__u64 parent = object_parent(pad);

	/* A pad's parent can be another pad, as that of a ghost pad's partner is. */
	if ((pad_is_ghost(pad) && pad_is_ghost(parent)) ||
	    read_pointer(parent, ABI_OBJECT_CLASS) == read_pointer(pad, ABI_OBJECT_CLASS))
		return object_parent(parent);
	return parent;
}

OBJECTS_INLINE void end_describe(struct gst_end_info *end, __u64 pad)
{
	if (!pad)
		return;
	end->element = pad_owner(pad);
	end->ghost = pad_is_ghost(pad);
	read_name(end->pad, pad);
}

OBJECTS_INLINE __u64 element_metadata(__u64 element)
{
	__u64 class = read_pointer(element, ABI_OBJECT_CLASS);
	__u64 fields = read_pointer(read_pointer(class, ABI_ELEMENT_CLASS_METADATA),
				    TARGET.layout.structure_fields);

	return TARGET.layout.fields_in_array ? read_pointer(fields, ABI_ARRAY_DATA) : fields;
}

/*
 * The address of the element's "klass" string. A field's name may be a GQuark, which cannot be
 * looked up from outside. But "klass" has a known place in a bin's metadata, so its name is read
 * there and then searched for in the element's.
 */
OBJECTS_INLINE __u64 element_class_text(__u64 element, __u64 bin)
{
	__u32 name = read_field(__u32, element_metadata(bin ?: element),
				ABI_METADATA_CLASS_FIELD * (__u64)TARGET.layout.field_size);
	__u64 field = element_metadata(element);

	for (int i = 0; i < MAX_METADATA; i++, field += TARGET.layout.field_size) {
		__u64 value = field + TARGET.layout.field_value;

		if (read_field(__u32, field, 0) == name &&
		    read_pointer(value, ABI_VALUE_TYPE) == ABI_TYPE_STRING)
			return read_pointer(value, ABI_VALUE_DATA);
	}
	return 0;
}

/* Only an element's class has metadata whose first field is a string. */
OBJECTS_INLINE bool is_element(__u64 object)
{
	return read_pointer(element_metadata(object) + TARGET.layout.field_value, ABI_VALUE_TYPE) ==
	       ABI_TYPE_STRING;
}

OBJECTS_INLINE __u32 template_traits(__u64 template)
{
	bool many = read_field(__u32, template, ABI_TEMPLATE_PRESENCE) != ABI_PRESENCE_ALWAYS;
	__u64 caps = read_pointer(template, ABI_TEMPLATE_CAPS);

	if (read_field(__u32, template, ABI_TEMPLATE_DIRECTION) == ABI_DIRECTION_SRC)
		return many ? GST_TRAIT_MANY_SOURCES : 0;
	return (many ? GST_TRAIT_MANY_SINKS : 0) |
	       (read_field(__u32, caps, ABI_MINI_FLAGS) & ABI_FLAG_ANY_CAPS ? GST_TRAIT_TAKES_ANY :
									      0);
}

OBJECTS_INLINE __u32 element_traits(__u64 element)
{
	__u64 class = read_pointer(element, ABI_OBJECT_CLASS);
	__u64 at = read_pointer(class, ABI_ELEMENT_CLASS_TEMPLATES);
	__u32 flags = read_field(__u32, element, ABI_OBJECT_FLAGS), traits = GST_TRAIT_PROBED;

	for (int i = 0; at && i < MAX_TEMPLATES; i++, at = read_pointer(at, ABI_LIST_NEXT))
		traits |= template_traits(read_pointer(at, ABI_LIST_DATA));
	traits |= flags & ABI_FLAG_SINK ? GST_TRAIT_SINK : 0;
	traits |= flags & ABI_FLAG_SOURCE ? GST_TRAIT_SOURCE : 0;
	traits |= flags & ABI_FLAG_PROVIDES_CLOCK ? GST_TRAIT_PROVIDES_CLOCK : 0;
	if (read_pointer(element_first_pad(element, ABI_ELEMENT_SOURCE_PADS), ABI_PAD_TASK))
		traits |= GST_TRAIT_TASK;
	if (!element_is_base_source(element))
		return traits;
	traits |= read_pointer(class, ABI_BASE_SRC_CLASS_UNLOCK) ? 0 : GST_TRAIT_NO_UNLOCK;
	return traits | (read_field(__u32, element, ABI_BASE_SRC_IS_LIVE) ? GST_TRAIT_LIVE : 0);
}

/* Fills in all but the traits of a description that is all zeroes. */
OBJECTS_INLINE void element_describe(struct gst_element_info *info, __u64 element, __u64 parent)
{
	__u64 class = read_pointer(element, ABI_OBJECT_CLASS);

	info->element = element;
	info->parent = parent;
	info->process = TARGET.process;
	info->sink_pads = read_field(__u16, element, ABI_ELEMENT_SINK_COUNT);
	info->source_pads = read_field(__u16, element, ABI_ELEMENT_SOURCE_COUNT);
	info->pts_shift = (__s64)(read_pointer(element, ABI_ENCODER_OUTPUT_START) -
				  read_pointer(element, ABI_ENCODER_INPUT_START));
	read_name(info->name, element);
	read_name(info->factory, read_pointer(class, ABI_ELEMENT_CLASS_FACTORY));
	read_text(info->class, sizeof(info->class), element_class_text(element, parent));
}

OBJECTS_INLINE __u64 buffer_memory(__u64 buffer, __u32 index)
{
	__u64 count = buffer + TARGET.layout.buffer_memory_count;

	return index < read_field(__u32, count, 0) ? read_pointer(count, (index + 1ULL) * 8) : 0;
}

OBJECTS_INLINE __u32 buffer_size(__u64 buffer)
{
	__u64 size = 0, memory;

	for (__u32 i = 0; i < ABI_BUFFER_MAX_MEMORIES && (memory = buffer_memory(buffer, i)); i++)
		size += read_field(__u64, memory, ABI_MEMORY_SIZE);
	return size;
}

/* Fills in @record with the PTS, tag, flags and first memory of @buffer, which may be zero. */
OBJECTS_INLINE void buffer_describe(struct gst_probe_record *record, __u64 buffer)
{
	__u32 flags;

	record->key = GST_RECORD_NO_PTS;
	if (!buffer)
		return;
	flags = read_field(__u32, buffer, ABI_MINI_FLAGS);
	record->key = read_field(__s64, buffer, ABI_BUFFER_PTS);
	record->arg =
		gst_record_tag(buffer, record->key, read_field(__u64, buffer, ABI_BUFFER_OFFSET));
	record->flags |= flags & ABI_FLAG_DELTA ? GST_RECORD_DELTA : 0;
	record->flags |= flags & ABI_FLAG_DISCONT ? GST_RECORD_DISCONT : 0;
	record->memory = buffer_memory(buffer, 0);
}

/*
 * Whether the buffer has more references than the @holders that are expected, or its memory is
 * shared with another buffer.
 */
OBJECTS_INLINE bool buffer_is_borrowed(__u64 buffer, __u64 memory, int holders)
{
	return read_field(int, buffer, ABI_MINI_REFERENCES) > holders ||
	       read_field(int, memory, ABI_MINI_REFERENCES) > 1;
}

/* False unless it is system memory: only there is it known where the data lies. */
OBJECTS_INLINE bool memory_read_head(__u64 memory, __u8 *head)
{
	const __u64 system_me = 0x654d6d6574737953; /* how "SystemMemory" starts */
	__u64 type = read_pointer(read_pointer(memory, ABI_MEMORY_ALLOCATOR), ABI_ALLOCATOR_TYPE);

	return read_field(__u64, type, 0) == system_me &&
	       read_field(__u64, memory, ABI_MEMORY_SIZE) >= GST_RECORD_HEAD_SIZE &&
	       !read_bytes(head, GST_RECORD_HEAD_SIZE,
			   read_pointer(memory, TARGET.layout.memory_data) +
				   read_field(__u64, memory, ABI_MEMORY_OFFSET));
}

#endif
