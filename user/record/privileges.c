// SPDX-License-Identifier: MIT
#include "record/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/account.h"

/* From Linux 5.8. Ubuntu 20.04 builds against the headers of 5.4, whatever kernel it runs. */
#ifndef CAP_BPF
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

#define CAP(name) (1ULL << CAP_##name)

int privileges_check_user(const char *user, struct error *error)
{
	struct account account;

	return account_find(&account, user, error);
}

static int user_become(const char *name, struct error *error)
{
	struct account account;
	int result = account_find(&account, name, error);

	if (result || (account.user == getuid() && account.user == geteuid()))
		return result;
	if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) || setgroups(0, NULL) ||
	    setresgid(account.group, account.group, account.group) ||
	    setresuid(account.user, account.user, account.user))
		return error_set(error, -errno,
				 "cannot become user %s: %s; start as root, or leave out --user",
				 name, strerror(errno));
	return 0;
}

static uint64_t capabilities_needed(const struct privilege_needs *needs)
{
	uint64_t kept = 0;

	if (needs->processes)
		kept |= CAP(SYS_PTRACE) | CAP(DAC_READ_SEARCH);
	if (needs->probes)
		kept |= CAP(BPF) | CAP(PERFMON);
	/* Root expects to write anywhere, and some kernels allow probes to CAP_SYS_ADMIN alone. */
	if (!geteuid())
		kept |= CAP(DAC_OVERRIDE) | CAP(FOWNER);
	if (!needs->user && needs->probes)
		kept |= CAP(SYS_ADMIN) | CAP(SYS_RESOURCE) | CAP(IPC_LOCK);
	return kept;
}

static int capabilities_keep(uint64_t kept)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2];

	if (syscall(SYS_capget, &header, sets))
		return -1;
	for (int i = 0; i < 2; i++, kept >>= 32) {
		sets[i].effective = sets[i].permitted &= (uint32_t)kept;
		sets[i].inheritable = 0;
	}
	return (int)syscall(SYS_capset, &header, sets);
}

int privileges_drop(const struct privilege_needs *needs, struct error *error)
{
	int result = needs->user ? user_become(needs->user, error) : 0;

	if (result)
		return result;
	if (capabilities_keep(capabilities_needed(needs)) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return error_set(error, -errno, "cannot drop privileges: %s", strerror(errno));
	return 0;
}
