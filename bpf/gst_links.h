/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Sends the descriptions of a link, its elements and their bins before a thread first uses that
 * link. When an element starts or stops, addresses may be reused, so any thread then adds to
 * "generation", atomically, and everything is described again.
 */
#ifndef BPF_GST_LINKS_H
#define BPF_GST_LINKS_H

#include "gst_emit.h"

struct described_key {
	__u64 thread;
	__u64 object; /* a pad or a bin */
};

struct described {
	__u64 neighbour; /* the pad's peer, or the bin's parent */
	__u64 generation;
	__u64 extras;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct described_key);
	__type(value, struct described);
} described SEC(".maps");

static __u64 generation;

/* While the probes were detached, elements may have started and stopped unseen. */
static __always_inline __u64 generation_now(void)
{
	const struct channel_state *state = channel_get();

	return generation + (state ? state->resumes : 0);
}

static __always_inline const struct described *described_find(const struct described_key *key,
							      __u64 neighbour)
{
	const struct described *found = bpf_map_lookup_elem(&described, key);

	return found && found->neighbour == neighbour && found->generation == generation_now() ?
		       found :
		       NULL;
}

static __always_inline struct gst_probe_description *
description_begin(const struct context *context)
{
	struct gst_probe_description *out = bpf_ringbuf_reserve(&ring, sizeof(*out), 0);

	if (!out) {
		record_lose(context);
		return NULL;
	}
#pragma unroll
	for (unsigned int i = 0; i < sizeof(*out) / sizeof(__u64); i++)
		((volatile __u64 *)out)[i] = 0;
	return out;
}

static __always_inline void description_end(const struct context *context,
					    struct gst_probe_description *out, __u8 kind, __u32 id)
{
	out->record.kind = kind;
	out->record.id = id;
	record_stamp(context, &out->record);
	bpf_ringbuf_submit(out, channel_wakeup(context->channel));
}

__noinline int traits_of(__u64 element)
{
	return element_traits(element);
}

/* This and the next three functions give false if a record was lost. */
__noinline int describe_one(__u64 element, __u64 parent)
{
	__u32 traits = traits_of(element);
	struct gst_probe_description *out;
	struct context context;

	if (!context_get(&context) || !(out = description_begin(&context)))
		return false;
	element_describe(&out->description.element, element, parent);
	out->description.element.traits = traits;
	description_end(&context, out, GST_RECORD_ELEMENT, 0);
	return true;
}

/* The bin that is @height above @element, if there is one. */
__noinline int describe_bin(__u32 thread, __u64 element, __u32 height)
{
	struct described_key key = { thread, element };
	struct described now = { .generation = generation_now() };

	for (__u32 i = 0; i < GST_RECORD_MAX_BINS && i < height && key.object; i++)
		key.object = object_parent(key.object);
	if (!key.object)
		return true;
	now.neighbour = height < GST_RECORD_MAX_BINS ? object_parent(key.object) : 0;
	if (described_find(&key, now.neighbour))
		return true;
	if (!describe_one(key.object, now.neighbour))
		return false;
	bpf_map_update_elem(&described, &key, &now, BPF_ANY);
	return true;
}

__noinline int describe_element(__u32 thread, __u64 element)
{
	if (!element)
		return true;
	for (__u32 height = GST_RECORD_MAX_BINS; height; height--)
		if (!describe_bin(thread, element, height))
			return false;
	return describe_one(element, object_parent(element));
}

__noinline int describe_ends(__u32 id, __u64 from, __u64 to)
{
	struct gst_probe_description *out;
	struct context context;

	if (!context_get(&context) || !(out = description_begin(&context)))
		return false;
	out->description.link.process = target.process;
	end_describe(&out->description.link.from, from);
	end_describe(&out->description.link.to, to);
	description_end(&context, out, GST_RECORD_LINK, id);
	return true;
}

__noinline int link_extras(__u64 from, __u64 to)
{
	__u64 sender = pad_is_ghost(from) ? 0 : object_parent(from);
	__u64 receiver = pad_is_ghost(to) ? 0 : object_parent(to);
	__u64 input = element_first_pad(sender, ABI_ELEMENT_SINK_PADS);
	__u32 extras = EXTRA_HEAD;

	if (sender && !input)
		extras |= EXTRA_BORROWED_MEMORY;
	if (input && object_private(input, ABI_MIXER_PAD_PRIVATE))
		extras |= EXTRA_USES;
	if (receiver && !read_field(__u16, receiver, ABI_ELEMENT_SOURCE_COUNT))
		extras |= EXTRA_MEMORY | (sink_private(receiver) ? EXTRA_LATENESS : 0);
	return extras;
}

/* Describes the link at @pad unless that is done, and gives its enum extra. */
__noinline int link_prepare(__u32 thread, __u64 pad)
{
	struct described_key key = { thread, pad };
	struct described now = { read_pointer(pad, ABI_PAD_PEER), generation_now(), 0 };
	const struct described *found = described_find(&key, now.neighbour);
	__u64 from = pad, to = now.neighbour;

	if (found)
		return found->extras;
	if (!pad_is_source(pad)) {
		from = now.neighbour;
		to = pad;
	}
	now.extras = link_extras(from, to);
	if (describe_element(thread, pad_owner(from)) && describe_element(thread, pad_owner(to)) &&
	    describe_ends(gst_record_link_id(pad), from, to))
		bpf_map_update_elem(&described, &key, &now, BPF_ANY);
	return now.extras;
}

#endif
