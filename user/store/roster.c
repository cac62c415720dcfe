// SPDX-License-Identifier: MIT
#include "store/roster.h"

#include <errno.h>
#include <stdlib.h>

#include "model/event.h"

/* More would not fit in a block beside the most and longest names. */
#define MAX_DESCRIPTION_BYTES (2u << 20)

int roster_update(struct roster *roster)
{
	const struct names *names = roster->names;
	size_t i = names->revision == roster->revision ? roster->stage_count : 0;

	if (array_reserve(roster->stages, roster->stage_capacity, names->stage_count) ||
	    array_reserve(roster->streams, roster->stream_capacity, names->stream_count))
		return -ENOMEM;
	for (; i < names->stage_count; i++) {
		const struct stage_name *now = &names->stages[i];
		struct roster_stage *stage = &roster->stages[i];
		uint8_t descriptions = !!now->factory + !!now->bin;

		if (i >= roster->stage_count || stage->flags != now->flags ||
		    stage->domain != now->domain || stage->descriptions != descriptions) {
			*stage = (struct roster_stage){ .flags = now->flags,
							.domain = now->domain,
							.descriptions = descriptions,
							.listed = true };
			roster->has_news = true;
		}
	}
	roster->stage_count = names->stage_count;
	roster->revision = names->revision;

	while (roster->stream_count < names->stream_count)
		roster->has_news = roster->streams[roster->stream_count++].listed = true;
	while (roster->edge_count < names->edge_count) {
		const struct stage_edge *edge = &names->edges[roster->edge_count++];

		roster->stages[edge->from].listed = roster->stages[edge->to].listed = true;
		roster->has_news = true;
	}
	return 0;
}

static void encode_stages(struct roster *roster, struct bytes *out)
{
	uint32_t count = 0;

	for (size_t i = 0; i < roster->stage_count; i++)
		if (roster->stages[i].listed)
			roster->stages[i].index = count++;
	bytes_varint(out, count);
	for (size_t i = 0; i < roster->stage_count; i++) {
		const struct stage_name *name = &roster->names->stages[i];

		if (!roster->stages[i].listed)
			continue;
		bytes_varint(out, roster->stages[i].flags);
		bytes_byte(out, roster->stages[i].domain);
		bytes_byte(out, !!name->module);
		bytes_string(out, name->pipeline);
		bytes_string(out, name->module ?: "");
		bytes_string(out, name->process);
	}
}

static void encode_descriptions(const struct roster *roster, struct bytes *out)
{
	for (size_t i = 0; i < roster->stage_count && out->size < MAX_DESCRIPTION_BYTES; i++) {
		const struct stage_name *name = &roster->names->stages[i];

		if (!roster->stages[i].listed || !roster->stages[i].descriptions)
			continue;
		bytes_varint(out, roster->stages[i].index);
		bytes_string(out, name->factory ?: "");
		bytes_string(out, name->bin ?: "");
	}
}

static void encode_streams(struct roster *roster, struct bytes *out)
{
	uint32_t count = 0;

	for (size_t i = 0; i < roster->stream_count; i++)
		if (roster->streams[i].listed)
			roster->streams[i].index = count++;
	bytes_varint(out, count);
	for (size_t i = 0; i < roster->stream_count; i++)
		if (roster->streams[i].listed)
			bytes_string(out, roster->names->streams[i]);
}

static bool edge_is_listed(const struct roster *roster, const struct stage_edge *edge)
{
	return roster->stages[edge->from].listed && roster->stages[edge->to].listed;
}

static void encode_edges(const struct roster *roster, struct bytes *out)
{
	const struct stage_edge *edges = roster->names->edges;
	uint32_t count = 0;

	for (size_t i = 0; i < roster->edge_count; i++)
		count += edge_is_listed(roster, &edges[i]);
	bytes_varint(out, count);
	for (size_t i = 0; i < roster->edge_count; i++) {
		if (!edge_is_listed(roster, &edges[i]))
			continue;
		bytes_varint(out, roster->stages[edges[i].from].index);
		bytes_varint(out, roster->stages[edges[i].to].index);
	}
}

void roster_encode(struct roster *roster, struct bytes *out, struct bytes *descriptions)
{
	encode_stages(roster, out);
	encode_descriptions(roster, descriptions);
	encode_streams(roster, out);
	encode_edges(roster, out);
	for (size_t i = 0; i < roster->stage_count; i++)
		roster->stages[i].listed = false;
	for (size_t i = 0; i < roster->stream_count; i++)
		roster->streams[i].listed = false;
	roster->has_news = false;
}

void roster_release(struct roster *roster)
{
	free(roster->stages);
	free(roster->streams);
}

static int decode_stage(struct names *names, struct cursor *in)
{
	uint32_t flags = cursor_bounded(in, UINT32_MAX);
	uint8_t domain = cursor_byte(in), has_module = cursor_byte(in);
	const char *pipeline = cursor_string(in);
	const char *module = cursor_string(in);
	const char *process = cursor_string(in);

	if (in->failed)
		return -EBADMSG;
	return names_stage(names, pipeline, has_module ? module : NULL, process, flags,
			   domain < DOMAIN_COUNT ? domain : DOMAIN_ALL);
}

static int decode_stream(struct names *names, struct cursor *in)
{
	const char *name = cursor_string(in);

	return in->failed ? -EBADMSG : names_stream(names, name);
}

static int decode_edge(const struct roster_ids *ids, struct names *names, struct cursor *in)
{
	uint64_t from = cursor_varint(in), to = cursor_varint(in);

	if (in->failed || from >= ids->stage_count || to >= ids->stage_count)
		return -EBADMSG;
	return names_edge(names, ids->stages[from], ids->stages[to]);
}

static int decode_description(const struct roster_ids *ids, struct names *names, struct cursor *in)
{
	uint64_t index = cursor_varint(in);
	const char *factory = cursor_string(in);
	const char *bin = cursor_string(in);

	if (in->failed || index >= ids->stage_count)
		return -EBADMSG;
	return names_describe_stage(names, ids->stages[index], *factory ? factory : NULL,
				    *bin ? bin : NULL);
}

int roster_decode(struct roster_ids *ids, struct names *names, struct cursor *in,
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
