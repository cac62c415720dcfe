/* SPDX-License-Identifier: MIT */
/*
 * What the library's files share. The static library puts these names beside a program's own,
 * hence the prefix.
 */
#ifndef SDK_PRIVATE_H
#define SDK_PRIVATE_H

#include "sdk/layout.h"

#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/*
 * The model for thread-local variables. The default one calls into the loader, which may allocate,
 * so initial-exec is used where it is safe. On arm64 the default is fast, and with initial-exec
 * older loaders run out of static TLS space, so that dlopen() fails. With musl, dlopen() would
 * always fail, and its loader never allocates on access.
 */
#if defined(__aarch64__) || !defined(__GLIBC__)
#define TLS_MODEL
#else
#define TLS_MODEL __attribute__((tls_model("initial-exec")))
#endif

#pragma GCC visibility push(hidden)

/* In a stage's handle, beside STAGETRACE_KEPT_: every stamp is fenced. */
#define HANDLE_FENCED 0x20000U

/* The region, or NULL if there is none. It changes only at load and in the child of a fork. */
extern struct region *stagetrace__region;

/* The same, for a call that may come before this library's constructor. */
struct region *stagetrace__region_get(void);

/* A sealed memfd of @size with the library's lock on it, or a negative errno. */
int stagetrace__memfd_new(const char *name, size_t size);

/* An empty chunk, or NULL if the pool has none. */
struct chunk *stagetrace__region_take(void);

/* Empty chunks that one thread has taken together. */
struct chunk_run {
	uint32_t in_use;
	uint32_t gate; /* when it was filled; a later recorder may want a smaller pool */
	uint32_t left;
	struct chunk *chunks[POOL_RUN]; /* the last is used first */
} __attribute__((aligned(64)));

/* An empty run, or NULL if the recorder allows none, or other threads have them all. */
struct chunk_run *stagetrace__run_open(void);
/* @run is empty, and stays so if the pool is. */
void stagetrace__run_fill(struct chunk_run *run);
/* Give up @run, which may be NULL, and the chunks that are left in it. */
void stagetrace__run_close(struct chunk_run *run);

/*
 * Gives the gate, after shutting it if the recorder has died. It checks for that at most four times
 * a second.
 */
uint32_t stagetrace__region_check(void);

bool stagetrace__contact_from_environment(struct contact *contact);
/* Send the recorder the memfd, or else the @error that there was in making it. */
bool stagetrace__contact_greet(const struct contact *contact, int fd, int error);
bool stagetrace__contact_is_alive(const struct contact *contact);

void stagetrace__writer_setup(void);
/* After a fork, drop the chunks of the parent. Gives whether this thread is inside a call. */
bool stagetrace__writer_forget(void);

/* Put this thread's CPU cycles into a record, if they can be had. */
void stagetrace__meter_stamp(struct record *record, uint32_t gate);
/* At a thread's exit, and in the child of a fork, which may then open its own. */
void stagetrace__meter_close(bool forked);

#pragma GCC visibility pop

#endif
