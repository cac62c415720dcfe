/* SPDX-License-Identifier: MIT */
/*
 * A table of the program's models, cameras and writers. It has their names, and numbers the models,
 * which gives the modules "infer", "infer 2" and so on.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_OBJECTS_H
#define HOOKS_PRELOAD_RUNTIMES_OBJECTS_H

#include "uapi/runtime_record.h"

#pragma GCC visibility push(hidden)

struct runtime_object {
	uint32_t stage; /* its handle, or zero until it is first run */
	/* The role that @stage is for. The address may be reused for another kind of object. */
	uint32_t role;
	uintptr_t note,
		count; /* for the hooks of its runtime. A derived object has the same note. */
	uint32_t epoch; /* of the recorder that has been told its name */
	char name[RUNTIME_NAME_SIZE];
};

/* NULL if @key is not known. When the table is full, the object unused for longest is forgotten. */
struct runtime_object *runtime_object_find(uintptr_t key);

/* It takes the place of any other under @key. Models that have the same @name are one model. */
struct runtime_object *runtime_object_add(uintptr_t key, const char *name);

/* The same as finding it, or else adding it with no name. */
struct runtime_object *runtime_object_get(uintptr_t key);

/* @key is the same model as @parent. */
void runtime_object_derive(uintptr_t key, uintptr_t parent);

/* Gives whether it was known. */
bool runtime_object_remove(uintptr_t key);

/* From 1: the lowest number that no other model had when it was first asked for. */
unsigned int runtime_object_number(const struct runtime_object *object);

#pragma GCC visibility pop

#endif
