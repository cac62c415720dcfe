// SPDX-License-Identifier: MIT
#include "source/bpf/tracepoint.h"

#include <errno.h>
#include <string.h>

#include "source/bpf/refusal.h"
#include "source/kernel/tracefs.h"
#include "uapi/tracepoints.h"

/* False if one is missing, or lies past what is copied. */
static bool fields_locate(const struct tracepoint *tracepoint, const struct trace_format *format)
{
	for (size_t i = 0; tracepoint->fields[i].name; i++) {
		const struct trace_field *field = tracefs_field(format, tracepoint->fields[i].name);

		if (!field || field->offset > TRACEPOINT_DATA_SIZE - sizeof(uint64_t))
			return false;
		*tracepoint->fields[i].offset = field->offset;
	}
	return true;
}

int tracepoint_fail(const char *option, int err, struct error *error)
{
	if (err == -EINVAL)
		return error_set(error, -EOPNOTSUPP,
				 "%s: this kernel lacks CONFIG_BPF_EVENTS, or is older than 5.10",
				 option);
	return error_set(error, refusal_blame(err), "%s: %s", option,
			 refusal_cause(err) ?: strerror(-err));
}

int tracepoint_describe(const struct tracepoint *tracepoint, const char *option,
			struct error *error)
{
	struct trace_format format;
	struct error cause;
	const char *root;
	int err = tracefs_find(&root, &cause);

	if (err == -EOPNOTSUPP)
		return error_set(error, err, "%s: %s", option, cause.text);
	err = err ?: tracefs_read_format(root, tracepoint->system, tracepoint->name, &format);
	if (err && err != -ENOENT)
		return tracepoint_fail(option, err, error);
	if (err || !fields_locate(tracepoint, &format))
		return error_set(error, -EOPNOTSUPP,
				 "%s: this kernel has no tracepoint %s:%s%s; %s", option,
				 tracepoint->system, tracepoint->name,
				 err ? "" : " with the expected fields", tracepoint->need);
	return format.id;
}
