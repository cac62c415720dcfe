/* SPDX-License-Identifier: MIT */
/*
 * A program or a library, and what unwinding and naming need to know of each place in its code.
 * The file is untrusted. Whatever part of it is damaged, the others still serve.
 */
#ifndef SOURCE_STACKS_BINARY_H
#define SOURCE_STACKS_BINARY_H

#include "model/stacks.h"
#include "source/stacks/call_site.h"
#include "source/stacks/frame_rule.h"
#include "source/stacks/python_stack.h"

enum code_trait {
	CODE_IS_OURS = 1 << 0, /* a hook of stagetrace's */
	CODE_IS_PYTHON = 1 << 1, /* the interpreter, whose place its Python functions take */
	CODE_EVALUATES = 1 << 2, /* the interpreter's loop, which runs some of those */
	CODE_STARTS_THREAD = 1 << 3, /* nothing of the program's calls it */
	CODE_IS_LIBC = 1 << 4,
};

/* What is known of one address. The addresses in it are those of the file. */
struct code_site {
	struct frame_rule rule;
	struct call_site call; /* only for a return address */
	bool calls_other; /* that call is to the start of a known function, and so to no stub */
	uint64_t function_start; /* or zero */
	const char *symbol; /* of that function, or NULL */
	int32_t function; /* its id, or -1 until binary_name() */
	uint8_t traits; /* likewise */
	uint64_t address;
};

struct binary;

/*
 * It takes over @fd, which may be a negative errno: its places then have only offsets. Debug files
 * are looked for under @root too. NULL when out of memory.
 */
struct binary *binary_new(int fd, const char *root, const char *path);
void binary_free(struct binary *binary);

/*
 * The place at @offset in the file. A return address is about the call before it. It lasts until
 * binary_tidy(). NULL when out of memory.
 */
struct code_site *binary_site(struct binary *binary, uint64_t offset, bool is_return);

/* Fill in the function and the traits of @site. Gives 0 or -ENOMEM. */
int binary_name(struct binary *binary, struct code_site *site, struct stacks *stacks);

/* The function that a call goes to, if the binary has it and the instruction says so; or NULL. */
struct code_site *binary_callee(struct binary *binary, const struct code_site *site);

/* Forget the places, if there are many. */
void binary_tidy(struct binary *binary);

/* The CPython in it, if the code at @offset in the file is at @address. Its layout may be NULL. */
struct python_runtime binary_python(const struct binary *binary, uint64_t offset,
				    uintptr_t address);

#endif
