// SPDX-License-Identifier: MIT
#include "source/kernel/kprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"

#define GROUP_PREFIX "stagetrace_"
/*
 * Calls that can be under way at once. The kernel's default is 10, fewer than a board has cameras.
 */
#define MAX_ACTIVE 1024
#define ARM_ARGUMENT_REGISTERS 4

/* Each write is one command, with its own error. */
static int kprobes_write(const struct kprobes *kprobes, const char *line)
{
	return write(fileno(kprobes->events), line, strlen(line)) < 0 ? -errno : 0;
}

/* The kernel refuses to remove one that is in use. A removal may move the later lines up. */
static void kprobes_remove_unused(const struct kprobes *kprobes, const char *prefix)
{
	char line[1024], event[128], command[160];
	bool removed;

	do {
		removed = false;
		rewind(kprobes->events);
		while (fgets(line, sizeof(line), kprobes->events)) {
			if (sscanf(line, "%*[^:]:%127s", event) != 1 ||
			    strncmp(event, prefix, strlen(prefix)) != 0)
				continue;
			snprintf(command, sizeof(command), "-:%s\n", event);
			removed |= !kprobes_write(kprobes, command);
		}
	} while (removed);
}

/* Never with O_TRUNC, which would remove everyone's probes. */
static FILE *file_open(const char *root, const char *name, int flags)
{
	char path[PATH_MAX];
	FILE *file;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", root, name);
	fd = open(path, flags | O_CLOEXEC);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (file)
		return file;
	if (fd >= 0)
		close(fd);
	return NULL;
}

int kprobes_open(struct kprobes *kprobes, const char *root)
{
	kprobes->profile = file_open(root, "kprobe_profile", O_RDONLY);
	kprobes->events =
		kprobes->profile ? file_open(root, "kprobe_events", O_RDWR | O_APPEND) : NULL;
	if (!kprobes->events)
		return -errno;
	flock(fileno(kprobes->events), LOCK_EX);
	/*
	 * The group is named after the time, which is unique under the lock. A pid would not be,
	 * across containers.
	 */
	snprintf(kprobes->group, sizeof(kprobes->group), GROUP_PREFIX "%" PRIx64, clock_now());
	kprobes_remove_unused(kprobes, GROUP_PREFIX);
	return 0;
}

void kprobes_unlock(struct kprobes *kprobes)
{
	if (kprobes->events)
		flock(fileno(kprobes->events), LOCK_UN);
	kallsyms_release(&kprobes->symbols);
}

/* kprobe_profile leaves out the group, so the name has it too. */
void kprobes_event_name(const struct kprobes *kprobes, unsigned int number, char name[48])
{
	snprintf(name, 48, "%s_%u", kprobes->group, number);
}

/* As in "+8(+16($arg2))". Older kernels for 32-bit ARM have no $argN. */
static void fetch_print(FILE *out, const struct probe_value *value, bool arm_registers, bool follow)
{
	unsigned int argument = value->argument;

	if (follow)
		fputs("+0(", out);
	for (unsigned int i = value->depth; i--;)
		fprintf(out, "%+d(", value->offsets[i]);
	if (!arm_registers)
		fprintf(out, "$arg%u", argument + 1);
	else if (argument < ARM_ARGUMENT_REGISTERS)
		fprintf(out, "%%r%u", argument);
	else
		fprintf(out, "$stack%u", argument - ARM_ARGUMENT_REGISTERS);
	for (unsigned int i = 0; i < value->depth + follow; i++)
		fputc(')', out);
}

static void value_print(FILE *out, const char *name, const struct probe_value *value,
			bool arm_registers)
{
	if (value->source != VALUE_ARGUMENT)
		return;
	fprintf(out, " %s=", name);
	/* To the kernel, a string is the memory that holds it, and not a pointer to that. */
	fetch_print(out, value, arm_registers,
		    value->form == VALUE_STRING || (value->form == VALUE_CHARS && !value->depth));
	if (value->form != VALUE_NUMBER) {
		fputs(":string", out);
		return;
	}
	if (value->size)
		fprintf(out, ":%c%d", value->is_signed ? 's' : 'u', 8 * value->size);
	if (!value->depth)
		return;
	fprintf(out, " %s_read=", name);
	fetch_print(out, value, arm_registers, false);
	fputs(":string", out);
}

static int kprobes_try(struct kprobes *kprobes, const struct probe_point *point, bool at_return,
		       bool arm_registers)
{
	char line[1024] = "", name[48];
	FILE *out = fmemopen(line, sizeof(line) - 1, "w");

	if (!out)
		return -ENOMEM;
	kprobes_event_name(kprobes, kprobes->count, name);
	if (at_return) {
		fprintf(out, "r%d:%s/%s %s", MAX_ACTIVE, kprobes->group, name, point->name);
	} else {
		fprintf(out, "p:%s/%s %s", kprobes->group, name, point->name);
		value_print(out, "frame", &point->frame, arm_registers);
		value_print(out, "stream", &point->stream, arm_registers);
	}
	fputc('\n', out);
	fclose(out);
	return kprobes_write(kprobes, line);
}

int kprobes_define(struct kprobes *kprobes, const struct probe_point *point, bool at_return)
{
	int err = kprobes_try(kprobes, point, at_return, false);

#ifdef __arm__
	if (err == -EINVAL)
		err = kprobes_try(kprobes, point, at_return, true);
#endif
	return err ?: (int)kprobes->count++;
}

/* Its lines are a name, hits and misses. */
void kprobes_count(struct kprobes *kprobes)
{
	size_t length = strlen(kprobes->group);
	char line[256];

	if (!kprobes->count)
		return;
	/* Without this, the C library could give the same buffer again. */
	fflush(kprobes->profile);
	rewind(kprobes->profile);
	while (fgets(line, sizeof(line), kprobes->profile)) {
		char *at = line + strspn(line, " ");
		unsigned long number;

		if (strncmp(at, kprobes->group, length) != 0 || at[length] != '_')
			continue;
		number = strtoul(at + length + 1, &at, 10);
		if (number >= kprobes->count)
			continue;
		kprobes->counts[number].hits = strtoull(at, &at, 10);
		kprobes->counts[number].misses = strtoull(at, NULL, 10);
	}
}

void kprobes_close(struct kprobes *kprobes)
{
	if (kprobes->events) {
		kprobes_remove_unused(kprobes, kprobes->group);
		fclose(kprobes->events);
	}
	if (kprobes->profile)
		fclose(kprobes->profile);
	*kprobes = (struct kprobes){ 0 };
}
