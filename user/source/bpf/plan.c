// SPDX-License-Identifier: MIT
#include "source/bpf/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/nearest.h"
#include "source/elf/demangle.h"
#include "source/bpf/exits.h"
#include "source/bpf/fetch.h"
#include "source/bpf/locate.h"
#include "source/bpf/types.h"
#include "source/bpf/usdt.h"

#define MAX_PLACES 1024
#define MAX_NAME 512

struct planner {
	struct plan *plan;
	const struct probe_spec *spec;
	const struct probe_point *point;
	struct symbols symbols;
	struct types types;
	struct error *error;
	size_t places;
	bool indirect; /* a function of this name is an IFUNC, which only selects another */
	bool copies; /* the compiler's clones were found, which the IFUNC may select */
	char stem[MAX_NAME]; /* a part of the name that mangling leaves as it is */
	struct nearest nearest;
};

static void plan_clear(struct plan *plan)
{
	while (plan->count) {
		free(plan->groups[--plan->count].offsets);
		free(plan->groups[plan->count].semaphores);
	}
	free(plan->groups);
	plan->groups = NULL;
	plan->capacity = 0;
}

static int planner_add(struct planner *planner, const struct probe_rule *rule, uint64_t offset,
		       uint64_t semaphore)
{
	struct plan *plan = planner->plan;
	struct probe_group *group;
	size_t at = 0;

	while (at < plan->count && memcmp(&plan->groups[at].rule, rule, sizeof(*rule)) != 0)
		at++;
	if (array_reserve(plan->groups, plan->capacity, at + 1))
		return error_no_memory(planner->error);
	plan->count += at == plan->count;
	group = &plan->groups[at];
	group->rule = *rule;
	/* One function may have several names, and be in both tables of symbols. */
	for (size_t i = 0; i < group->count; i++)
		if (group->offsets[i] == offset)
			return 0;
	if (++planner->places > MAX_PLACES)
		return error_set(planner->error, -E2BIG,
				 "'%s' needs more than %d probes; give one function's full name",
				 planner->point->name, MAX_PLACES);
	if (array_reserve(group->offsets, group->offset_capacity, group->count + 1) ||
	    array_reserve(group->semaphores, group->semaphore_capacity, group->count + 1))
		return error_no_memory(planner->error);
	group->offsets[group->count] = offset;
	group->semaphores[group->count++] = semaphore;
	return 0;
}

/* Make the rule for a @function, or for a USDT probe with these @operands. */
static int planner_rule(struct planner *planner, const struct function *function,
			const char *operands, struct probe_rule *rule)
{
	struct probe_value frame = planner->point->frame, stream = planner->point->stream;

	if (function) {
		types_complete(&planner->types, &planner->symbols, function, &frame);
		types_complete(&planner->types, &planner->symbols, function, &stream);
	}
	*rule = (struct probe_rule){ .role = planner->plan->point ? PROBE_END : PROBE_BEGIN };
	/* A USDT probe declares the sizes of its arguments, but not those of fields behind them. */
	if (probe_value_is_untyped(&frame) && (function || frame.depth))
		rule->flags |= PROBE_FRAME_UNTYPED;
	if (probe_value_is_untyped(&stream) && (function || stream.depth))
		rule->flags |= PROBE_STREAM_UNTYPED;
	return fetch_compile(&rule->frame, &frame, operands) ?:
		       fetch_compile(&rule->stream, &stream, operands);
}

/*
 * Whether @suffix marks a clone to probe too, such as run.constprop.0. A clone gets the function's
 * calls but not the same arguments, so it only counts if the point reads no argument.
 */
static bool is_copy(const struct probe_point *point, const char *suffix)
{
	return *suffix == '.' && !strstr(suffix, ".cold") && !strstr(suffix, ".part") &&
	       !strstr(suffix, ".resolver") && point->frame.source != VALUE_ARGUMENT &&
	       point->stream.source != VALUE_ARGUMENT;
}

static bool function_fits(const struct planner *planner, const char *symbol)
{
	const struct probe_point *point = planner->point;
	const char *suffix = strchrnul(symbol, '.');
	size_t length = strlen(point->name);
	char *name;
	bool fits;

	if (!strncmp(symbol, point->name, length))
		return !symbol[length] || is_copy(point, symbol + length);
	if (!strstr(symbol, planner->stem) || (*suffix && !is_copy(point, suffix)))
		return false;
	name = demangle(symbol);
	if (!name)
		return false;
	fits = !strcmp(name, point->name);
	demangle_shorten(name);
	fits |= !strcmp(name, point->name);
	free(name);
	return fits;
}

static int function_plan(void *context, const struct function *function)
{
	struct planner *planner = context;
	struct exits exits = { 0 };
	struct probe_rule rule;
	int err;

	if (!function_fits(planner, function->name))
		return 0;
	if (function->indirect) {
		planner->indirect = true;
		return 0;
	}
	planner->copies |= !!strchr(function->name, '.');
	planner_rule(planner, function, NULL, &rule);
	if (planner->spec->point_count == 1) {
		exits_find(&exits, &planner->symbols, function);
		rule.role = PROBE_ENTRY;
		rule.flags |= exits.flags;
	}
	err = planner_add(planner, &rule, function->offset, 0);
	for (size_t i = 0; !err && i < exits.count; i++)
		err = planner_add(planner, &(struct probe_rule){ .role = PROBE_EXIT },
				  exits.offsets[i], 0);
	return err;
}

static int usdt_plan(void *context, const struct usdt *usdt)
{
	struct planner *planner = context;
	struct probe_rule rule;
	int err;

	if (strcmp(usdt->provider, planner->point->provider) != 0 ||
	    strcmp(usdt->name, planner->point->name) != 0)
		return 0;
	err = planner_rule(planner, NULL, usdt->arguments, &rule);
	if (err == -ERANGE)
		return error_set(planner->error, -EINVAL,
				 "usdt:%s:%s has only %u argument(s), and they count from arg0",
				 usdt->provider, usdt->name, usdt_argument_count(usdt));
	if (err)
		return error_set(planner->error, -EINVAL,
				 "cannot follow the arguments of usdt:%s:%s, '%s'; choose another",
				 usdt->provider, usdt->name, usdt->arguments);
	return planner_add(planner, &rule, usdt->offset, usdt->semaphore);
}

static int function_offer(void *nearest, const struct function *function)
{
	char *name = demangle(function->name);

	if (name && !strchr(((struct nearest *)nearest)->wanted, '('))
		demangle_shorten(name);
	nearest_offer(nearest, name ?: function->name);
	free(name);
	return 0;
}

static int usdt_offer(void *nearest, const struct usdt *usdt)
{
	char name[MAX_NAME];

	snprintf(name, sizeof(name), "usdt:%s:%s", usdt->provider, usdt->name);
	nearest_offer(nearest, name);
	return 0;
}

static int planner_refuse(struct planner *planner)
{
	const struct probe_point *point = planner->point;
	const char *kind = point->provider ? "probe" : "function";
	struct nearest *nearest = &planner->nearest;

	if (planner->indirect)
		return error_set(
			planner->error, -ENOENT,
			"'%s' only picks one of several versions when it is loaded; probe its caller",
			point->name);
	nearest->wanted = point->name;
	if (point->provider) {
		snprintf(planner->stem, sizeof(planner->stem), "usdt:%s:%s", point->provider,
			 point->name);
		nearest->wanted = planner->stem;
		usdt_walk(&planner->symbols, usdt_offer, nearest);
	} else {
		symbols_walk(&planner->symbols, function_offer, nearest);
	}
	if (!nearest->count)
		return error_set(planner->error, -ENOENT, "%s has no %s '%s', nor any other%s",
				 point->file, kind, nearest->wanted,
				 point->provider ? "" : "; it may have been stripped");
	return error_set(planner->error, -ENOENT,
			 "%s has no %s '%s'; the nearest: %s ('stagetrace probes %s' lists all)",
			 point->file, kind, nearest->wanted, nearest_text(nearest), point->file);
}

/*
 * Demangling every symbol of a large library is slow. Find a part of the name that must also be in
 * the mangled symbol, so that most symbols can be ruled out first.
 */
static void planner_find_stem(struct planner *planner)
{
	char *stem = planner->stem, *last;

	snprintf(stem, sizeof(planner->stem), "%s", planner->point->name);
	demangle_shorten(stem);
	last = strrchr(stem, ':');
	if (last)
		memmove(stem, last + 1, strlen(last));
	if (*stem == '~' || !strncmp(stem, "operator", strlen("operator")))
		*stem = '\0';
}

static int plan_make(struct plan *plan, const struct probe_spec *spec, struct error *error)
{
	struct planner planner = {
		.plan = plan, .spec = spec, .point = &spec->points[plan->point], .error = error
	};
	int fd = fcntl(plan->file, F_DUPFD_CLOEXEC, 0);
	int err = symbols_open(&planner.symbols, fd < 0 ? -errno : fd);

	if (err)
		return error_set(error, err, "%s: %s", planner.point->file, symbols_cause(err));
	planner_find_stem(&planner);
	err = planner.point->provider ? usdt_walk(&planner.symbols, usdt_plan, &planner) :
					symbols_walk(&planner.symbols, function_plan, &planner);
	exits_unload_disassembler();
	types_release(&planner.types);
	/* A plain function beside an indirect one is an old version, which no program calls now. */
	if (!err && (!plan->count || (planner.indirect && !planner.copies)))
		err = planner_refuse(&planner);
	symbols_close(&planner.symbols);
	if (err)
		plan_clear(plan);
	return err;
}

int plans_get(struct plans *plans, unsigned int point, int file, const struct plan **found,
	      struct error *error)
{
	struct stat status = { 0 };
	struct plan *plan;
	char link[32];

	fstat(file, &status);
	for (plan = plans->first; plan; plan = plan->next)
		if (plan->point == point && plan->device == status.st_dev &&
		    plan->inode == status.st_ino)
			break;
	*found = plan;
	if (plan || !(plan = malloc(sizeof(*plan)))) {
		close(file);
		return plan ? 0 : error_no_memory(error);
	}
	*plan = (struct plan){ .next = plans->first,
			       .point = point,
			       .file = file,
			       .device = status.st_dev,
			       .inode = status.st_ino };
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	if (readlink(link, plan->path, sizeof(plan->path) - 1) < 0)
		plan->path[0] = '\0';
	*found = plans->first = plan;
	return plan_make(plan, plans->spec, error);
}

bool plans_want(const struct plans *plans, unsigned int point, const char *path)
{
	for (const struct plan *plan = plans->first; plan; plan = plan->next)
		if (plan->point == point && !strcmp(plan->path, path))
			return true;
	return locate_fits(plans->spec->points[point].file, path);
}

void plans_release(struct plans *plans)
{
	while (plans->first) {
		struct plan *plan = plans->first;

		plans->first = plan->next;
		plan_clear(plan);
		close(plan->file);
		free(plan);
	}
}
