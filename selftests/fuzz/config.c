// SPDX-License-Identifier: MIT
/* A config file, with the options of `record`. What is printed of it must give the same again. */
#include <sys/mman.h>
#include <unistd.h>

#include "cli/option_values.h"
#include "cli/recorder.h"
#include "cli/settings.h"
#include "fuzz/target.h"
#include "interpret/probe/spec_parser.h"

/* Less the check of --user, which would ask this system's user database. */
static const struct option_spec *options(void)
{
	static struct option_spec table[OPTIONS_MAX];

	for (int i = 0; recorder_options[i].name; i++) {
		table[i] = recorder_options[i];
		if (!strcmp(table[i].name, "user"))
			table[i].parse = NULL;
	}
	return table;
}

/* The options in force, or NULL if the file is refused. */
static char *reprint(const void *data, size_t size)
{
	struct recorder_settings *settings = calloc(1, sizeof(*settings));
	struct option_values values = { .settings = settings };
	int fd = memfd_create("config", 0);
	struct error error = { "" };
	char path[32], *text = NULL;

	require(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	option_values_add(&values, options());
	if (succeeded(option_values_read(&values, path, &error) ?:
			      option_values_settle(&values, &error),
		      &error)) {
		FILE *out = open_memstream(&text, &size);

		option_values_print(&values, out, true);
		require(!fclose(out));
	}
	probe_list_release(&settings->session.bpf.probes);
	option_values_release(&values);
	free(settings);
	close(fd);
	return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *first = reprint(data, size), *second = first ? reprint(first, strlen(first)) : NULL;

	require(!first || (second && !strcmp(first, second)));
	free(first);
	free(second);
	return 0;
}
