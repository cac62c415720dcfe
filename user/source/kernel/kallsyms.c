// SPDX-License-Identifier: MIT
#include "source/kernel/kallsyms.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "base/util.h"

struct search {
	char module[64];
	const char *function;
	unsigned int functions, others;
	char homes[200]; /* the modules of the functions */
	struct nearest nearest;
};

/* Such as "ffffffffc0401010 t device_run\t[vim2m]". */
static void search_line(struct search *search, const char *line)
{
	char type, name[512], module[64] = "the kernel";
	size_t used = strlen(search->homes);

	if (sscanf(line, "%*s %c %511s [%63[^]]", &type, name, module) < 2 ||
	    (*search->module && strcmp(module, search->module) != 0))
		return;
	if (strcmp(name, search->function) != 0) {
		if (search->nearest.wanted && (type == 't' || type == 'T'))
			nearest_offer(&search->nearest, name);
	} else if (!strchr("tTwW", type)) {
		search->others++;
	} else {
		snprintf(search->homes + used, sizeof(search->homes) - used, "%s%s",
			 search->functions++ ? ", " : "", module);
	}
}

/* The lines that hold @part. */
static void search_run(struct search *search, const char *text, const char *part)
{
	char line[640];

	for (const char *at = text; (at = strstr(at, part)) && *at;
	     at += MAX(strcspn(at, "\n"), 1U)) {
		const char *start = at;

		while (start > text && start[-1] != '\n')
			start--;
		snprintf(line, sizeof(line), "%.*s", (int)strcspn(start, "\n"), start);
		search_line(search, line);
	}
}

static int kallsyms_load(struct kallsyms *symbols)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	size_t size = 0;
	int err;

	if (!file)
		return -errno;
	err = getdelim(&symbols->text, &size, '\0', file) < 0 ? -EIO : 0;
	fclose(file);
	if (err)
		kallsyms_release(symbols);
	return err;
}

int kallsyms_check_function(struct kallsyms *symbols, const char *name, struct error *error)
{
	const char *colon = strchr(name, ':');
	struct search search = { .function = colon ? colon + 1 : name };
	int err = symbols->text ? 0 : kallsyms_load(symbols);

	if (!symbols->text)
		return error_set(error, err, "cannot read /proc/kallsyms: %s", strerror(-err));
	snprintf(search.module, sizeof(search.module), "%.*s", colon ? (int)(colon - name) : 0,
		 name);
	search_run(&search, symbols->text, search.function);
	if (search.functions == 1)
		return 0;
	if (search.functions)
		return error_set(
			error, -EINVAL,
			"%u functions are called '%s', in %s; name a module's as kernel:MODULE:%s, or probe a caller",
			search.functions, search.function, search.homes, search.function);
	if (search.others)
		return error_set(error, -EINVAL, "'%s' is data, not a function", name);
	search.nearest.wanted = search.function;
	search_run(&search, symbols->text, *search.module ? search.module : " ");
	if (!search.nearest.count && *search.module)
		return error_set(error, -ENOENT, "no module '%s' is loaded", search.module);
	return error_set(
		error, -ENOENT,
		"the kernel has no function '%s': its driver is not loaded, or the compiler inlined it; the nearest are %s",
		name, nearest_text(&search.nearest));
}

void kallsyms_release(struct kallsyms *symbols)
{
	free(symbols->text);
	symbols->text = NULL;
}
