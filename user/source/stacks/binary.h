/* SPDX-License-Identifier: MIT */
/*
 * A program or a library, and a cache of what unwinding and naming need to know about each address
 * in its code. The file is untrusted. If one part of it is damaged, the others are still used.
 */
#ifndef SOURCE_STACKS_BINARY_H
#define SOURCE_STACKS_BINARY_H

#include "model/stacks.h"
#include "source/stacks/call_site.h"
#include "source/stacks/frame_rule.h"
#include "source/stacks/python_stack.h"

enum code_trait {
	CODE_IS_OURS = 1 << 0, /* a hook of stagetrace's */
	CODE_IS_PYTHON = 1 << 1, /* the interpreter, which is shown as its Python functions */
	CODE_EVALUATES = 1 << 2, /* the interpreter's loop, which runs Python functions */
	CODE_STARTS_THREAD = 1 << 3, /* the outermost function of a thread */
	CODE_IS_LIBC = 1 << 4,
};

/* What is known of one address. All addresses in it are the file's, before relocation. */
struct code_site {
	struct frame_rule rule;
	struct call_site call; /* only for a return address */
	bool calls_other; /* that call goes straight to a known function, and not through a stub */
	uint64_t function_start; /* or zero */
	const char *symbol; /* of that function, or NULL */
	int32_t function; /* its id, or -1 until binary_name() */
	uint8_t traits; /* likewise */
	uint64_t address;
};

struct binary;

/*
 * It takes over @fd. That may be a negative errno, and functions are then named by their offsets.
 * Debug files are looked for under @root too. NULL when out of memory.
 */
struct binary *binary_new(int fd, const char *root, const char *path);
void binary_free(struct binary *binary);

/*
 * The site at @offset in the file. With @is_return, it describes the call that comes before that.
 * It lasts until binary_trim(). NULL when out of memory.
 */
struct code_site *binary_site(struct binary *binary, uint64_t offset, bool is_return);

/* Fill in the function and the traits of @site. Gives 0 or -ENOMEM. */
int binary_name(struct binary *binary, struct code_site *site, struct stacks *stacks);

/* The function that a call goes to, if the binary has it and the instruction says so; or NULL. */
struct code_site *binary_callee(struct binary *binary, const struct code_site *site);

/* Empty the cache of sites, if it has grown large. */
void binary_trim(struct binary *binary);

/*
 * The CPython interpreter in the binary, given that @offset in the file is mapped at @address. It
 * is all zeroes if there is none, and has no layout if its version is unknown.
 */
struct python_runtime binary_python(const struct binary *binary, uint64_t offset,
				    uintptr_t address);

#endif
