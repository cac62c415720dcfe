/* SPDX-License-Identifier: MIT */
/* A cgroup for the test's process, with the memory and CPU controllers. */
#ifndef KMOD_CGROUP_H
#define KMOD_CGROUP_H

#include <sys/mount.h>
#include <sys/stat.h>

#include "guest.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP CGROUP_ROOT "/member/"

/* It starts afresh, since the last test's process has gone. */
static inline void cgroup_enter(void)
{
	MUST(!mount("none", CGROUP_ROOT, "cgroup2", 0, NULL) || errno == EBUSY);
	MUST(!write_text(CGROUP_ROOT "/cgroup.subtree_control", "+memory +cpu"));
	rmdir(CGROUP);
	MUST(!mkdir(CGROUP, 0755) && !write_text(CGROUP "cgroup.procs", "0"));
}

#endif
