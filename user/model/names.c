// SPDX-License-Identifier: MIT
#include "model/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/event.h"

/*
 * An index holds each id plus one under the hash of its name. When two names share a hash, the
 * later takes the next free number.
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
}

void names_flag_stage(struct names *names, uint32_t stage, uint32_t flags)
{
	names->revision += !!(flags & ~names->stages[stage].flags);
	names->stages[stage].flags |= flags;
}

int names_stage(struct names *names, const char *pipeline, const char *module, const char *process,
		uint32_t flags, uint8_t domain)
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
	if (names->stage_count == NAMES_MAX_STAGES)
		return -ENOSPC;
	if (array_reserve(names->stages, names->stage_capacity, names->stage_count + 1))
		return -ENOMEM;
	stage = &names->stages[names->stage_count];
	*stage = (struct stage_name){ strdup(pipeline), module ? strdup(module) : NULL,
				      strdup(process), flags, domain };
	if (!stage->pipeline || (module && !stage->module) || !stage->process ||
	    index_put(&names->stage_index, hash, names->stage_count)) {
		stage_release(stage);
		return -ENOMEM;
	}
	return (int)names->stage_count++;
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

int names_stream(struct names *names, const char *name)
{
	uint64_t hash;
	int id = stream_find(names, name, &hash);
	char *copy;

	if (id < 0 && names->stream_count >= NAMES_MAX_STREAMS) {
		name = NAMES_OTHER_STREAMS;
		id = stream_find(names, name, &hash);
	}
	if (id >= 0)
		return id;

	if (too_long(name))
		return -ENAMETOOLONG;
	if (array_reserve(names->streams, names->stream_capacity, names->stream_count + 1))
		return -ENOMEM;
	copy = strdup(name);
	if (!copy || index_put(&names->stream_index, hash, names->stream_count)) {
		free(copy);
		return -ENOMEM;
	}
	names->streams[names->stream_count] = copy;
	return (int)names->stream_count++;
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

void names_release(struct names *names)
{
	for (size_t i = 0; i < names->stage_count; i++)
		stage_release(&names->stages[i]);
	for (size_t i = 0; i < names->stream_count; i++)
		free(names->streams[i]);
	free(names->stages);
	free(names->streams);
	free(names->edges);
	table_release(&names->stage_index);
	table_release(&names->stream_index);
	table_release(&names->edge_index);
	*names = (struct names){ 0 };
}
