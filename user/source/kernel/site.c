// SPDX-License-Identifier: MIT
#include "source/kernel/site.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/nearest.h"
#include "base/util.h"

#define KPROBE_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define KPROBE_RETURN 1
#define COMMON_PREFIX "common_"

static int tracepoint_unknown(const char *root, const struct probe_point *point,
			      struct error *error)
{
	char pattern[PATH_MAX], wanted[256];
	struct nearest nearest = { .wanted = wanted };
	size_t skipped = strlen(root) + strlen("/events/");
	glob_t found = { 0 };

	snprintf(wanted, sizeof(wanted), "%s:%s", point->provider, point->name);
	snprintf(pattern, sizeof(pattern), "%s/events/*/*/", root);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = found.gl_pathv[i] + skipped;

		*strchr(name, '/') = ':';
		name[strcspn(name, "/")] = '\0';
		nearest_offer(&nearest, name);
	}
	globfree(&found);
	return error_set(
		error, -ENOENT,
		"the kernel has no tracepoint '%s'; is its driver loaded? The nearest are %s",
		wanted, nearest_text(&nearest));
}

static bool field_is_usable(const struct trace_field *field)
{
	return field->form != FIELD_OTHER &&
	       strncmp(field->name, COMMON_PREFIX, strlen(COMMON_PREFIX)) != 0;
}

static int field_choose(struct site_value *chosen, const struct probe_point *point,
			const struct probe_value *value, const struct trace_format *format,
			struct error *error)
{
	const struct trace_field *field;
	char known[300] = "";

	if (value->source != VALUE_FIELD)
		return 0;
	field = tracefs_field(format, value->field);
	if (field && field_is_usable(field)) {
		chosen->field = *field;
		return 0;
	}
	for (field = format->fields; field < format->fields + format->count; field++)
		if (field_is_usable(field))
			snprintf(known + strlen(known), sizeof(known) - strlen(known), "%s%.47s",
				 *known ? ", " : "", field->name);
	return error_set(error, -ENOENT, "%s:%s has no number or string called '%s'; it has %s",
			 point->provider, point->name, value->field, *known ? known : "none");
}

static int site_open_tracepoint(struct site *site, struct error *error)
{
	const struct probe_point *point = site->point;
	struct trace_format format;
	const char *root;
	int err = tracefs_find(&root, error);

	if (err)
		return err;
	err = tracefs_read_format(root, point->provider, point->name, &format);
	if (err)
		return err == -ENOENT ? tracepoint_unknown(root, point, error) :
					site_fail(site, err, error);
	site->id = format.id;
	return field_choose(&site->frame, point, &point->frame, &format, error) ?:
		       field_choose(&site->stream, point, &point->stream, &format, error);
}

static struct trace_field field_or_none(const struct trace_format *format, const char *name)
{
	const struct trace_field *field = tracefs_field(format, name);

	return field ? *field : (struct trace_field){ 0 };
}

static int kprobe_type(void)
{
	FILE *file = fopen(KPROBE_TYPE, "re");
	char text[16] = "";
	bool read;

	if (!file)
		return -EOPNOTSUPP;
	read = fgets(text, sizeof(text), file);
	fclose(file);
	return read ? (int)strtol(text, NULL, 10) : -EOPNOTSUPP;
}

int site_check_kprobes(struct error *error)
{
	if (kprobe_type() < 0)
		return error_set(
			error, -EOPNOTSUPP,
			"this kernel lacks CONFIG_KPROBE_EVENTS or CONFIG_PERF_EVENTS; without the first, use the driver's tracepoints, as in tracepoint:SYSTEM:NAME");
	return 0;
}

static int site_open_function(struct site *site, struct kprobes *kprobes, struct error *error)
{
	bool at_return = site->role == PROBE_EXIT;
	struct trace_format format;
	const char *root;
	char name[48];
	int err;

	/* For a return, the function was already checked when its entry was opened. */
	err = at_return			? 0 :
	      site_check_kprobes(error) ?:
			  kallsyms_check_function(&kprobes->symbols, site->point->name, error);
	if (err || !kprobes->events)
		return err;
	site->number = kprobes_define(kprobes, site->point, at_return);
	if (site->number < 0)
		return site_fail(site, site->number, error);
	kprobes_event_name(kprobes, site->number, name);
	err = tracefs_find(&root, error) ?:
					   tracefs_read_format(root, kprobes->group, name, &format);
	if (err)
		return site_fail(site, err, error);
	site->id = format.id;
	site->frame.field = field_or_none(&format, "frame");
	site->frame.check = field_or_none(&format, "frame_read");
	site->stream.field = field_or_none(&format, "stream");
	site->stream.check = field_or_none(&format, "stream_read");
	return 0;
}

int site_open(struct site *site, const struct probe_point *point, enum probe_role role,
	      struct kprobes *kprobes, struct error *error)
{
	*site = (struct site){ .point = point, .role = role, .id = -1, .number = -1 };
	return point->provider ? site_open_tracepoint(site, error) :
				 site_open_function(site, kprobes, error);
}

int site_open_event(const struct site *site, struct perf_event_attr *attributes, int cpu)
{
	int fd;

	attributes->size = sizeof(*attributes);
	if (site->id >= 0) {
		attributes->type = PERF_TYPE_TRACEPOINT;
		attributes->config = site->id;
	} else {
		attributes->type = kprobe_type();
		attributes->config = site->role == PROBE_EXIT ? KPROBE_RETURN : 0;
		attributes->kprobe_func = (uintptr_t)site->point->name;
	}
	fd = syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int site_fail(const struct site *site, int err, struct error *error)
{
	const char *name = site->point->name;

	if (err == -ENOSYS)
		return error_set(error, -EOPNOTSUPP, "this kernel lacks CONFIG_PERF_EVENTS");
	if (err == -EPERM || err == -EACCES)
		return error_set(
			error, err, "%s",
			geteuid() ?
				"probing the kernel needs root; use sudo" :
				"probing the kernel is forbidden here; a container needs CAP_SYS_ADMIN, and a kernel must not be locked down");
	if (err == -EINVAL && !site->point->provider)
		return error_set(
			error, err,
			"the kernel allows no probe on '%s': it is on the blacklist of kprobes, or marked notrace; probe a function that calls it",
			name);
	if (err == -ENOENT && !site->point->provider)
		return error_set(error, err, "'%s' ran only at boot or at load, and is gone", name);
	return error_set(error, err, "cannot probe '%s': %s", name, strerror(-err));
}

static int64_t field_number(const struct trace_field *field, const uint8_t *record)
{
	const uint8_t *at = record + field->offset;
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} raw;
	unsigned int shift = 64 - 8 * field->size;
	uint64_t word;

	memcpy(&raw, at, field->size);
	word = field->size == 1 ? raw.u8 :
	       field->size == 2 ? raw.u16 :
	       field->size == 4 ? raw.u32 :
				  raw.u64;
	return field->is_signed ? (int64_t)(word << shift) >> shift : (int64_t)word;
}

/* Gives its length with the terminator, or zero if the kernel could not read it. */
static size_t field_text(const struct trace_field *field, const uint8_t *record, size_t size,
			 const uint8_t **text)
{
	size_t offset = field->offset, length = field->size;

	if (field->form != FIELD_CHARS) {
		uint32_t place;

		memcpy(&place, record + offset, sizeof(place));
		offset = (uint16_t)place +
			 (field->form == FIELD_RELATIVE_STRING ? offset + sizeof(place) : 0);
		length = place >> 16;
	}
	*text = record + MIN(offset, size);
	return MIN(length, size - MIN(offset, size));
}

static bool value_read(const struct site_value *value, const uint8_t *record, size_t size,
		       __s64 *number, char text[PROBE_TEXT_SIZE])
{
	const struct trace_field *field = &value->field, *check = &value->check;
	const uint8_t *start;
	size_t length;

	if (!field->size)
		return true;
	if (field->offset + field->size > size || check->offset + check->size > size ||
	    (check->size && !field_text(check, record, size, &start)))
		return false;
	if (field->form == FIELD_NUMBER) {
		*number = field_number(field, record);
		return true;
	}
	length = field_text(field, record, size, &start);
	snprintf(text, PROBE_TEXT_SIZE, "%.*s", (int)length, (const char *)start);
	return length;
}

void site_read(const struct site *site, const uint8_t *record, size_t size, struct probe_hit *hit)
{
	hit->role = site->role;
	if (!value_read(&site->frame, record, size, &hit->frame, hit->frame_text))
		hit->flags |= PROBE_FRAME_UNREAD;
	if (!value_read(&site->stream, record, size, &hit->stream, hit->stream_text))
		hit->flags |= PROBE_STREAM_UNREAD;
}
