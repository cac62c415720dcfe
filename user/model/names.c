// SPDX-License-Identifier: MIT
#include "model/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "model/event.h"
#include "model/redact.h"

/*
 * An index holds each id plus one under the hash of its name. When two names share a hash, the
 * later one is stored under the next hash value that is free.
 */
static int index_get(const struct table *index, uint64_t hash)
{
	return (int)(uintptr_t)table_get(index, hash) - 1;
}

static int index_put(struct table *index, uint64_t hash, size_t id)
{
	return table_put(index, hash, (void *)(id + 1));
}

static bool too_long(const char *name)
{
	return name && strlen(name) > NAMES_MAX_LENGTH;
}

static bool stage_is(const struct stage_name *stage, const char *pipeline, const char *module,
		     const char *process)
{
	if (stage->module && module ? strcmp(stage->module, module) != 0 : stage->module != module)
		return false;
	return !strcmp(stage->pipeline, pipeline) && !strcmp(stage->process, process);
}

static void stage_release(struct stage_name *stage)
{
	free(stage->pipeline);
	free(stage->module);
	free(stage->process);
	free(stage->factory);
	free(stage->bin);
}

bool stage_is_sampled_by(const struct stage_name *stage, const char *sampler)
{
	const char *slash;

	if (!(stage->flags & STAGE_GAUGE) || !stage->module)
		return false;
	slash = strrchr(stage->pipeline, '/');
	return !strcmp(slash ? slash + 1 : stage->pipeline, sampler);
}

void names_flag_stage(struct names *names, uint32_t stage, uint32_t flags)
{
	names->revision += !!(flags & ~names->stages[stage].flags);
	names->stages[stage].flags |= flags;
}

static int describe(struct names *names, char **field, const char *text)
{
	char redacted[NAMES_MAX_LENGTH + 1];

	if (*field || !text)
		return 0;
	text = redact_name(redacted, text);
	if (too_long(text))
		return -ENAMETOOLONG;
	*field = strdup(text);
	names->revision++;
	return *field ? 0 : -ENOMEM;
}

int names_describe_stage(struct names *names, uint32_t stage, const char *factory, const char *bin)
{
	return describe(names, &names->stages[stage].factory, factory) ?:
		       describe(names, &names->stages[stage].bin, bin);
}

static int stage_get(struct names *names, const char *pipeline, const char *module,
		     const char *process, uint32_t flags, uint8_t domain)
{
	uint64_t hash = hash_text(hash_text(hash_text(1, pipeline), module ?: ""), process);
	struct stage_name *stage;
	int id;

	for (; (id = index_get(&names->stage_index, hash)) >= 0; hash++) {
		stage = &names->stages[id];
		if (!stage_is(stage, pipeline, module, process))
			continue;
		names_flag_stage(names, id, flags);
		if (stage->domain != domain && stage->domain != DOMAIN_ALL) {
			stage->domain = DOMAIN_ALL;
			names->revision++;
		}
		return id;
	}

	if (too_long(pipeline) || too_long(module) || too_long(process))
		return -ENAMETOOLONG;
	if (flags & STAGE_NESTED ? names->nested_count == NAMES_MAX_NESTED :
				   names->stage_count - names->nested_count == NAMES_MAX_STAGES)
		return -ENOSPC;
	if (array_reserve(names->stages, names->stage_capacity, names->stage_count + 1))
		return -ENOMEM;
	stage = &names->stages[names->stage_count];
	*stage = (struct stage_name){ .pipeline = strdup(pipeline),
				      .module = module ? strdup(module) : NULL,
				      .process = strdup(process),
				      .flags = flags,
				      .domain = domain };
	if (!stage->pipeline || (module && !stage->module) || !stage->process ||
	    index_put(&names->stage_index, hash, names->stage_count)) {
		stage_release(stage);
		return -ENOMEM;
	}
	names->nested_count += !!(flags & STAGE_NESTED);
	return (int)names->stage_count++;
}

int names_stage(struct names *names, const char *pipeline, const char *module, const char *process,
		uint32_t flags, uint8_t domain)
{
	char redacted[3][NAMES_MAX_LENGTH + 1];

	return stage_get(names, redact_name(redacted[0], pipeline),
			 redact_name(redacted[1], module), redact_name(redacted[2], process), flags,
			 domain);
}

int names_copy_stage(struct names *names, const struct stage_name *stage)
{
	int id = names_stage(names, stage->pipeline, stage->module, stage->process, stage->flags,
			     stage->domain);

	if (id < 0)
		return id;
	names->stages[id].origin = stage->origin;
	return names_describe_stage(names, id, stage->factory, stage->bin) ?: id;
}

static int stream_find(const struct names *names, const char *name, uint64_t *hash)
{
	int id;

	for (*hash = hash_text(1, name); (id = index_get(&names->stream_index, *hash)) >= 0;
	     ++*hash)
		if (!strcmp(names->streams[id], name))
			break;
	return id;
}

enum stream_lifetime {
	STREAM_LASTING,
	STREAM_TRANSIENT,
	STREAM_FREE,
};

static int stream_add(struct names *names, const char *name, uint64_t hash,
		      enum stream_lifetime lifetime)
{
	size_t id = names->free_count ? names->free_streams[names->free_count - 1] :
					names->stream_count;
	char *copy;

	if (too_long(name))
		return -ENAMETOOLONG;
	if (array_reserve(names->streams, names->stream_capacity, id + 1) ||
	    array_reserve(names->stream_lifetimes, names->lifetime_capacity, id + 1))
		return -ENOMEM;
	copy = strdup(name);
	if (!copy || index_put(&names->stream_index, hash, id)) {
		free(copy);
		return -ENOMEM;
	}
	if (names->free_count)
		names->free_count--;
	else
		names->stream_count++;
	free(names->streams[id]);
	names->streams[id] = copy;
	names->stream_lifetimes[id] = lifetime;
	names->fresh_streams += lifetime == STREAM_TRANSIENT;
	return (int)id;
}

static int stream_get(struct names *names, const char *name, enum stream_lifetime lifetime)
{
	char redacted[NAMES_MAX_LENGTH + 1];
	uint64_t hash;
	int id;

	name = redact_name(redacted, name);
	id = stream_find(names, name, &hash);
	if (id < 0 && !names->free_count &&
	    names->stream_count >= (names->stream_limit ?: NAMES_MAX_STREAMS)) {
		name = NAMES_OTHER_STREAMS;
		lifetime = STREAM_LASTING;
		id = stream_find(names, name, &hash);
	}
	if (id < 0)
		return stream_add(names, name, hash, lifetime);
	if (lifetime == STREAM_LASTING)
		names->stream_lifetimes[id] = lifetime;
	return id;
}

int names_stream(struct names *names, const char *name)
{
	return stream_get(names, name, STREAM_LASTING);
}

int names_transient_stream(struct names *names, const char *name)
{
	return stream_get(names, name, STREAM_TRANSIENT);
}

/* A free id keeps its string until it is given out again. */
int names_sweep(struct names *names, const struct stream_set *used)
{
	if (array_reserve(names->free_streams, names->free_capacity, names->stream_count))
		return -ENOMEM;
	for (size_t id = used->size; id--;) {
		uint64_t hash;

		if (used->has[id] || names->stream_lifetimes[id] != STREAM_TRANSIENT ||
		    stream_find(names, names->streams[id], &hash) != (int)id)
			continue;
		table_remove(&names->stream_index, hash);
		names->stream_lifetimes[id] = STREAM_FREE;
		names->free_streams[names->free_count++] = id;
	}
	names->fresh_streams = 0;
	return 0;
}

int names_edge(struct names *names, uint32_t from, uint32_t to)
{
	uint64_t key = (uint64_t)from << 32 | to;

	if (names->edge_count == NAMES_MAX_EDGES || index_get(&names->edge_index, key) >= 0)
		return 0;
	if (array_reserve(names->edges, names->edge_capacity, names->edge_count + 1) ||
	    index_put(&names->edge_index, key, names->edge_count))
		return -ENOMEM;
	names->edges[names->edge_count++] = (struct stage_edge){ from, to };
	return 0;
}

int names_catch_up(struct names *to, const struct names *from)
{
	int status = 0;

	for (size_t i = to->revision == from->revision ? to->stage_count : 0;
	     i < from->stage_count && status >= 0; i++)
		status = names_copy_stage(to, &from->stages[i]);
	to->revision = from->revision;
	while (to->stream_count < from->stream_count && status >= 0)
		status = names_stream(to, from->streams[to->stream_count]);
	while (to->edge_count < from->edge_count && status >= 0)
		status = names_edge(to, from->edges[to->edge_count].from,
				    from->edges[to->edge_count].to);
	return MIN(status, 0) ?: stacks_catch_up(&to->stacks, &from->stacks);
}

void names_fit(char name[NAMES_MAX_LENGTH + 1], const char *text, size_t length)
{
	size_t kept = NAMES_MAX_LENGTH - strlen("~12345678");
	uint64_t hash = 0;

	if (length <= NAMES_MAX_LENGTH) {
		*(char *)mempcpy(name, text, length) = 0;
		return;
	}
	for (size_t i = 0; i < length; i++)
		hash = hash * 131 + (unsigned char)text[i];
	/* Do not cut in the middle of a UTF-8 character. */
	for (int i = 0; i < 3 && (text[kept] & 0xc0) == 0x80; i++)
		kept--;
	sprintf(name, "%.*s~%08x", (int)kept, text, hash_u64(hash));
}

void names_release(struct names *names)
{
	for (size_t i = 0; i < names->stage_count; i++)
		stage_release(&names->stages[i]);
	for (size_t i = 0; i < names->stream_count; i++)
		free(names->streams[i]);
	free(names->stages);
	free(names->streams);
	free(names->stream_lifetimes);
	free(names->free_streams);
	free(names->edges);
	table_release(&names->stage_index);
	table_release(&names->stream_index);
	table_release(&names->edge_index);
	stacks_release(&names->stacks);
	*names = (struct names){ 0 };
}
