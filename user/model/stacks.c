// SPDX-License-Identifier: MIT
#include "model/stacks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

static const struct function_name past_limit = { FUNCTION_PAST_LIMIT };

bool function_is(const struct function_name *function, const char *name)
{
	return !function->file && !strcmp(function->name, name);
}

bool function_is_of_system(const struct function_name *function)
{
	static const char *const files[] = { "[vdso]",	      "ld-",	    "libasan.",
					     "libc++.",	      "libc-",	    "libc.",
					     "libgio-",	      "libglib-",   "libgobject-",
					     "libgstreamer-", "libpthread", "libpython",
					     "libstdc++.",    "libtsan." };
	const char *file = function->file ? basename(function->file) : NULL;

	for (size_t i = 0; file && i < ARRAY_SIZE(files); i++)
		if (!strncmp(file, files[i], strlen(files[i])))
			return true;
	return !file;
}

bool function_is_own_python(const struct function_name *function)
{
	static const char *const places[] = { "/lib/python3",	     "/lib64/python3",
					      "/site-packages/",     "/dist-packages/",
					      "/stagetrace-python/", "<frozen " };

	if (!function->file || !function->line)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (strstr(function->file, places[i]))
			return false;
	return true;
}

bool function_is_of_program(const struct function_name *function)
{
	if (function->line)
		return function_is_own_python(function);
	return !function_is_of_system(function) && !strstr(basename(function->file), ".so");
}

static bool texts_are_equal(const char *kept, const char *text)
{
	return kept && text ? !strncmp(kept, text, STACKS_MAX_TEXT) : kept == text;
}

static uint64_t text_hash(uint64_t hash, const char *text)
{
	for (size_t i = 0; text && text[i] && i < STACKS_MAX_TEXT; i++)
		hash = hash * 131 + (unsigned char)text[i];
	return hash_mix(hash, !text);
}

/* The name and the file share one allocation. */
static int function_add(struct stacks *stacks, struct function_name function, uint64_t hash)
{
	size_t name_length = strnlen(function.name, STACKS_MAX_TEXT);
	size_t file_length = function.file ? strnlen(function.file, STACKS_MAX_TEXT) : 0;
	char *texts = calloc(1, name_length + file_length + 2);
	size_t id = stacks->function_count;

	if (!texts || array_reserve(stacks->functions, stacks->function_capacity, id + 1) ||
	    table_put(&stacks->function_index, hash, (void *)(id + 1))) {
		free(texts);
		return -ENOMEM;
	}
	function.name = memcpy(texts, function.name, name_length);
	if (function.file)
		function.file = memcpy(texts + name_length + 1, function.file, file_length);
	stacks->functions[stacks->function_count++] = function;
	return (int)id;
}

/*
 * When two functions share a hash, the later one is stored under the next hash value that is free.
 */
static int function_find(const struct stacks *stacks, struct function_name function, uint64_t *hash)
{
	uintptr_t place;

	*hash = text_hash(text_hash(function.line, function.name), function.file);
	for (; (place = (uintptr_t)table_get(&stacks->function_index, *hash)); ++*hash) {
		const struct function_name *kept = &stacks->functions[place - 1];

		if (kept->line == function.line && texts_are_equal(kept->name, function.name) &&
		    texts_are_equal(kept->file, function.file))
			break;
	}
	return (int)place - 1;
}

static int function_get(struct stacks *stacks, struct function_name function)
{
	uint64_t hash;
	int id = function_find(stacks, function, &hash);

	return id < 0 ? function_add(stacks, function, hash) : id;
}

int stacks_function(struct stacks *stacks, struct function_name function)
{
	uint64_t hash;

	if (stacks->function_count >= STACKS_MAX_FUNCTIONS &&
	    function_find(stacks, function, &hash) < 0)
		function = past_limit;
	return function_get(stacks, function);
}

static uint64_t stack_key(uint32_t caller, uint32_t function)
{
	return (uint64_t)caller << 32 | function;
}

static int stack_get(struct stacks *stacks, uint32_t caller, uint32_t function)
{
	uintptr_t id = (uintptr_t)table_get(&stacks->index, stack_key(caller, function));

	if (id)
		return (int)id;
	id = stacks->count + 1;
	if (array_reserve(stacks->items, stacks->capacity, id) ||
	    table_put(&stacks->index, stack_key(caller, function), (void *)id))
		return -ENOMEM;
	stacks->items[stacks->count++] =
		(struct stack){ caller, function,
				caller ? stacks_at(stacks, caller)->depth + 1 : 1 };
	return (int)id;
}

int stacks_call(struct stacks *stacks, uint32_t caller, uint32_t function)
{
	int stand_in;

	if (caller && stacks_at(stacks, caller)->depth == STACKS_MAX_DEPTH)
		return (int)caller;
	if (stacks->count < STACKS_MAX || table_get(&stacks->index, stack_key(caller, function)))
		return stack_get(stacks, caller, function);
	stand_in = function_get(stacks, past_limit);
	return stand_in < 0 ? stand_in : stack_get(stacks, STACK_EMPTY, stand_in);
}

int stacks_push(struct stacks *stacks, uint32_t caller, struct function_name function)
{
	int id = stacks_function(stacks, function);

	return id < 0 ? id : stacks_call(stacks, caller, id);
}

int stacks_catch_up(struct stacks *to, const struct stacks *from)
{
	int status = 0;

	while (to->function_count < from->function_count && status >= 0)
		status = function_get(to, from->functions[to->function_count]);
	while (to->count < from->count && status >= 0)
		status = stack_get(to, from->items[to->count].caller,
				   from->items[to->count].function);
	return status < 0 ? status : 0;
}

void stacks_release(struct stacks *stacks)
{
	for (size_t i = 0; i < stacks->function_count; i++)
		free((char *)stacks->functions[i].name);
	free(stacks->functions);
	free(stacks->items);
	table_release(&stacks->function_index);
	table_release(&stacks->index);
	*stacks = (struct stacks){ 0 };
}
