// SPDX-License-Identifier: MIT
/*
 * Creates a process's wait table. Waits matter only in a process that has stages, and every such
 * process creates a region, the memfd for its events, whichever copy of libstagetrace it uses. So
 * the table is created when the hook on memfd_create() sees that. A shell or make never gets one.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "hooks/preload/wait.h"
#include "sdk/counter.h"
#include "sdk/private.h"

struct wait_table *wait_table;

static pid_t owner; /* the latest process that has tried to make one */
static int table_fd = -1;
static ino_t table_inode;

/* The program may have closed the descriptor, and opened something else under its number. */
static void parents_fd_close(void)
{
	struct stat status;

	if (!fstat(table_fd, &status) && status.st_ino == table_inode)
		close(table_fd);
	table_fd = -1;
}

/*
 * After a fork, the child's table is mapped at the address of the parent's, since a hook that was
 * interrupted by the fork may still use that address.
 */
static struct wait_table *table_map(struct wait_table *inherited)
{
	int fixed = inherited ? MAP_FIXED : 0, access = PROT_READ | PROT_WRITE;
	int fd = stagetrace__memfd_new(WAIT_TABLE_NAME, sizeof(*inherited));
	struct wait_table *table = MAP_FAILED;
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status))
		table = mmap(inherited, sizeof(*table), access, MAP_SHARED | fixed, fd, 0);
	if (table != MAP_FAILED) {
		table_fd = fd;
		table_inode = status.st_ino;
		return table;
	}
	if (fd >= 0)
		close(fd);
	if (inherited)
		(void)mmap(inherited, sizeof(*table), access, MAP_PRIVATE | MAP_ANONYMOUS | fixed,
			   -1, 0);
	return NULL;
}

static void table_make(void)
{
	struct wait_table *inherited = wait_table, *table;
	bool recorded = inherited ? waits_are_recorded() : getenv(CONTACT_VARIABLE) != NULL;
	int saved_errno = errno, state = 0;
	pid_t pid = getpid();

	if (__atomic_exchange_n(&owner, pid, __ATOMIC_ACQ_REL) == pid)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	if (inherited) {
		wait_forget_thread();
		parents_fd_close();
	} else {
		pthread_atfork(NULL, NULL, table_make);
	}
	table = table_map(inherited);
	if (table) {
		table->pid = pid;
		/* Its first waits are kept until the recorder finds it. */
		table->lease = recorded ? monotonic_read() / NS_PER_S + WAIT_LEASE_SECONDS : 0;
		store_release(&table->magic, WAIT_TABLE_MAGIC);
		store_release(&wait_table, table);
	}
	pthread_setcancelstate(state, NULL);
	errno = saved_errno;
}

/*
 * The lookups take the loader's lock. They are skipped in the child of a fork, where a thread that
 * no longer exists may hold it.
 */
static void table_ask(const void *caller)
{
	if (!load_relaxed(&owner) || load_relaxed(&owner) == getpid()) {
		locks_find_python();
		gstreamer_find(caller);
	}
	table_make();
}

LIBC_HOOK(int, memfd_create, const char *name, unsigned int flags)
{
	int fd = NEXT(memfd_create)(name, flags);

	if (fd >= 0 && !strcmp(name, REGION_NAME))
		table_ask(__builtin_return_address(0));
	return fd;
}

/*
 * A process that is traced only by uprobes has stages but no region. The recorder then asks for a
 * table with this variable.
 */
__attribute__((constructor)) static void table_setup(void)
{
	if (getenv(WAIT_TABLE_VARIABLE))
		table_ask(NULL);
}
