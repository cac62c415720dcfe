// SPDX-License-Identifier: MIT
#include "store/block_names.h"

#include <errno.h>
#include <stdlib.h>

#include "model/event.h"

/* A stage's origin is stored above its flags. */
#define ORIGIN_SHIFT 24

/*
 * More would not fit in BLOCK_MAX_SIZE, in a block that also has the largest possible set of names.
 */
#define MAX_DESCRIPTION_BYTES (2u << 20)

int block_names_update(struct block_names *listing)
{
	const struct names *names = listing->names;
	size_t i = names->revision == listing->revision ? listing->stage_count : 0;

	if (array_reserve(listing->stages, listing->stage_capacity, names->stage_count) ||
	    array_reserve(listing->streams, listing->stream_capacity, names->stream_count))
		return -ENOMEM;
	for (; i < names->stage_count; i++) {
		const struct stage_name *now = &names->stages[i];
		struct block_stage *stage = &listing->stages[i];
		uint8_t descriptions = !!now->factory + !!now->bin;

		if (i >= listing->stage_count || stage->flags != now->flags ||
		    stage->domain != now->domain || stage->descriptions != descriptions) {
			*stage = (struct block_stage){ .flags = now->flags,
						       .domain = now->domain,
						       .descriptions = descriptions,
						       .listed = true };
			listing->has_news = true;
		}
	}
	listing->stage_count = names->stage_count;
	listing->revision = names->revision;

	listing->stream_count = names->stream_count;
	while (listing->edge_count < names->edge_count) {
		const struct stage_edge *edge = &names->edges[listing->edge_count++];

		listing->stages[edge->from].listed = listing->stages[edge->to].listed = true;
		listing->has_news = true;
	}
	return 0;
}

static void encode_stages(struct block_names *listing, struct bytes *out)
{
	uint32_t count = 0;

	for (size_t i = 0; i < listing->stage_count; i++)
		if (listing->stages[i].listed)
			listing->stages[i].index = count++;
	bytes_varint(out, count);
	for (size_t i = 0; i < listing->stage_count; i++) {
		const struct stage_name *name = &listing->names->stages[i];

		if (!listing->stages[i].listed)
			continue;
		bytes_varint(out,
			     listing->stages[i].flags | (uint32_t)name->origin << ORIGIN_SHIFT);
		bytes_byte(out, listing->stages[i].domain);
		bytes_byte(out, !!name->module);
		bytes_string(out, name->pipeline);
		bytes_string(out, name->module ?: "");
		bytes_string(out, name->process);
	}
}

static void encode_descriptions(const struct block_names *listing, struct bytes *out)
{
	for (size_t i = 0; i < listing->stage_count && out->size < MAX_DESCRIPTION_BYTES; i++) {
		const struct stage_name *name = &listing->names->stages[i];

		if (!listing->stages[i].listed || !listing->stages[i].descriptions)
			continue;
		bytes_varint(out, listing->stages[i].index);
		bytes_string(out, name->factory ?: "");
		bytes_string(out, name->bin ?: "");
	}
}

static void encode_streams(struct block_names *listing, struct bytes *out)
{
	uint32_t count = 0;

	for (size_t i = 0; i < listing->stream_count; i++)
		if (listing->streams[i].listed)
			listing->streams[i].index = count++;
	bytes_varint(out, count);
	for (size_t i = 0; i < listing->stream_count; i++)
		if (listing->streams[i].listed)
			bytes_string(out, listing->names->streams[i]);
}

static bool edge_is_listed(const struct block_names *listing, const struct stage_edge *edge)
{
	return listing->stages[edge->from].listed && listing->stages[edge->to].listed;
}

static void encode_edges(const struct block_names *listing, struct bytes *out)
{
	const struct stage_edge *edges = listing->names->edges;
	uint32_t count = 0;

	for (size_t i = 0; i < listing->edge_count; i++)
		count += edge_is_listed(listing, &edges[i]);
	bytes_varint(out, count);
	for (size_t i = 0; i < listing->edge_count; i++) {
		if (!edge_is_listed(listing, &edges[i]))
			continue;
		bytes_varint(out, listing->stages[edges[i].from].index);
		bytes_varint(out, listing->stages[edges[i].to].index);
	}
}

void block_names_encode(struct block_names *listing, struct bytes *out, struct bytes *descriptions)
{
	encode_stages(listing, out);
	encode_descriptions(listing, descriptions);
	encode_streams(listing, out);
	encode_edges(listing, out);
	for (size_t i = 0; i < listing->stage_count; i++)
		listing->stages[i].listed = false;
	for (size_t i = 0; i < listing->stream_count; i++)
		listing->streams[i].listed = false;
	listing->has_news = false;
}

void block_names_release(struct block_names *listing)
{
	free(listing->stages);
	free(listing->streams);
}

static int decode_stage(struct names *names, struct cursor *in)
{
	uint32_t flags = cursor_bounded(in, UINT32_MAX);
	uint8_t domain = cursor_byte(in), has_module = cursor_byte(in);
	const char *pipeline = cursor_string(in);
	const char *module = cursor_string(in);
	const char *process = cursor_string(in);
	int id;

	if (in->failed)
		return -EBADMSG;
	id = names_stage(names, pipeline, has_module ? module : NULL, process,
			 flags & ((1U << ORIGIN_SHIFT) - 1),
			 domain < DOMAIN_COUNT ? domain : DOMAIN_ALL);
	if (id >= 0)
		names->stages[id].origin = flags >> ORIGIN_SHIFT;
	return id;
}

static int decode_stream(struct names *names, struct cursor *in)
{
	const char *name = cursor_string(in);

	return in->failed ? -EBADMSG : names_stream(names, name);
}

static int decode_edge(const struct block_ids *ids, struct names *names, struct cursor *in)
{
	uint64_t from = cursor_varint(in), to = cursor_varint(in);

	if (in->failed || from >= ids->stage_count || to >= ids->stage_count)
		return -EBADMSG;
	return names_edge(names, ids->stages[from], ids->stages[to]);
}

static int decode_description(const struct block_ids *ids, struct names *names, struct cursor *in)
{
	uint64_t index = cursor_varint(in);
	const char *factory = cursor_string(in);
	const char *bin = cursor_string(in);

	if (in->failed || index >= ids->stage_count)
		return -EBADMSG;
	return names_describe_stage(names, ids->stages[index], *factory ? factory : NULL,
				    *bin ? bin : NULL);
}

int block_names_decode(struct block_ids *ids, struct names *names, struct cursor *in,
		       struct cursor *descriptions)
{
	int result = 0;

	ids->stage_count = cursor_bounded(in, ARRAY_SIZE(ids->stages));
	for (uint32_t i = 0; i < ids->stage_count && result >= 0; i++)
		ids->stages[i] = result = decode_stage(names, in);
	ids->stream_count = cursor_bounded(in, ARRAY_SIZE(ids->streams));
	for (uint32_t i = 0; i < ids->stream_count && result >= 0; i++)
		ids->streams[i] = result = decode_stream(names, in);
	for (uint32_t left = cursor_bounded(in, NAMES_MAX_EDGES); left && result >= 0; left--)
		result = decode_edge(ids, names, in);
	while (result >= 0 && !in->failed && cursor_left(descriptions))
		result = decode_description(ids, names, descriptions);
	if (result == -ENOMEM)
		return result;
	return result < 0 || in->failed ? -EBADMSG : 0;
}
