// SPDX-License-Identifier: MIT
/*
 * NVTX's ranges, as stages. Each library that has NVTX in it loads the tool that
 * NVTX_INJECTION64_PATH names, which is this library, and lets it fill in its tables of functions.
 * The handle of a domain or of a registered string is the name itself.
 */
#include "base/util.h"
#include "hooks/preload/hook.h"
#include "hooks/preload/runtimes/range_names.h"
#include "hooks/preload/runtimes/report.h"
#include "sdk/layout.h"

#define DEFAULT_DOMAIN "NVTX"
#define MAX_DEPTH 16

/* From nvtxTypes.h and nvToolsExt.h. */
#define EXPORT_TABLE_CALLBACKS 1
#define MODULE_CORE 1
#define MODULE_CORE2 5
enum {
	MESSAGE_ASCII = 1,
	MESSAGE_UNICODE,
	MESSAGE_REGISTERED
};

struct attributes {
	uint16_t version, size;
	uint32_t category, color_type, color, payload_type, reserved;
	uint64_t payload;
	int32_t message_type;
	const void *message;
};

struct callbacks {
	size_t size;
	int (*get_functions)(int module, void ****functions, unsigned int *count);
};

/* The thread's pushed ranges. Each domain nests separately, but they share this array. */
static HOOK_TLS struct {
	struct range {
		const char *domain;
		uint32_t stage, reported;
	} ranges[MAX_DEPTH];
	unsigned int depth, excess;
} thread;

static const char *attributes_name(const struct attributes *attributes)
{
	int type = attributes && attributes->size >= offsetof(struct attributes, message) +
							     sizeof(attributes->message) ?
			   attributes->message_type :
			   0;

	if (type == MESSAGE_REGISTERED && attributes->message)
		return attributes->message;
	if (type == MESSAGE_UNICODE)
		return range_name_wide(attributes->message, true);
	return range_name(type == MESSAGE_ASCII ? attributes->message : NULL, true);
}

static uint32_t range_stage(const char *domain, const char *name)
{
	return name ? runtime_stage(NULL, name, domain ?: DEFAULT_DOMAIN) : 0;
}

static struct runtime_call range_call(const struct range *range)
{
	return (struct runtime_call){ .role = range->stage ? ROLE_STAGE : ROLE_NONE,
				      .stage = range->stage,
				      .object = range->stage,
				      .reported = range->reported };
}

static int domain_depth(const char *domain)
{
	int depth = (int)thread.excess;

	for (unsigned int i = 0; i < thread.depth; i++)
		depth += thread.ranges[i].domain == domain;
	return depth;
}

/* In these two, @name is NULL while nobody records. */
static int range_push(const char *domain, const char *name)
{
	int level = domain_depth(domain);
	struct runtime_call call;
	struct range *range;

	if (thread.depth == MAX_DEPTH) {
		thread.excess++;
		return level;
	}
	range = &thread.ranges[thread.depth++];
	*range = (struct range){ domain, range_stage(domain, name) };
	call = range_call(range);
	runtime_enter(&call);
	range->reported = call.reported;
	return level;
}

static uint64_t range_start(const char *domain, const char *name)
{
	static uintptr_t started;
	struct runtime_call call = { .role = name ? ROLE_RANGE : ROLE_NONE,
				     .stage = range_stage(domain, name),
				     .request = fetch_add(&started, 2) + 1 };

	runtime_enter(&call);
	runtime_leave(&call, OUTCOME_DONE);
	return call.request;
}

static int domain_pop(const char *domain)
{
	if (thread.excess) {
		thread.excess--;
		return domain_depth(domain);
	}
	for (unsigned int i = thread.depth; i--;) {
		struct runtime_call call = range_call(&thread.ranges[i]);

		if (thread.ranges[i].domain != domain)
			continue;
		runtime_leave(&call, OUTCOME_DONE);
		for (thread.depth--; i < thread.depth; i++)
			thread.ranges[i] = thread.ranges[i + 1];
		return domain_depth(domain);
	}
	return -1;
}

#define IF_RECORDED(name) (runtime_reports() ? (name) : NULL)

static int domain_push(const char *domain, const struct attributes *attributes)
{
	return range_push(domain, IF_RECORDED(attributes_name(attributes)));
}

static uint64_t domain_start(const char *domain, const struct attributes *attributes)
{
	return range_start(domain, IF_RECORDED(attributes_name(attributes)));
}

static void domain_end(const char *domain, uint64_t id)
{
	runtime_complete(id, OUTCOME_DONE);
}

static const char *domain_create(const char *name)
{
	return range_name(name, false);
}

static const char *domain_create_wide(const wchar_t *name)
{
	return range_name_wide(name, false);
}

static const char *string_register(const char *domain, const char *text)
{
	return range_name(text, true);
}

static const char *string_register_wide(const char *domain, const wchar_t *text)
{
	return range_name_wide(text, true);
}

static int push_attributes(const struct attributes *attributes)
{
	return domain_push(NULL, attributes);
}

static int push_text(const char *text)
{
	return range_push(NULL, IF_RECORDED(range_name(text, true)));
}

static int push_wide(const wchar_t *text)
{
	return range_push(NULL, IF_RECORDED(range_name_wide(text, true)));
}

static int pop(void)
{
	return domain_pop(NULL);
}

static uint64_t start_attributes(const struct attributes *attributes)
{
	return domain_start(NULL, attributes);
}

static uint64_t start_text(const char *text)
{
	return range_start(NULL, IF_RECORDED(range_name(text, true)));
}

static uint64_t start_wide(const wchar_t *text)
{
	return range_start(NULL, IF_RECORDED(range_name_wide(text, true)));
}

static void end(uint64_t id)
{
	domain_end(NULL, id);
}

static const struct {
	int module;
	unsigned int id;
	void *function;
} functions[] = {
	{ MODULE_CORE, 4, start_attributes },  { MODULE_CORE, 5, start_text },
	{ MODULE_CORE, 6, start_wide },	       { MODULE_CORE, 7, end },
	{ MODULE_CORE, 8, push_attributes },   { MODULE_CORE, 9, push_text },
	{ MODULE_CORE, 10, push_wide },	       { MODULE_CORE, 11, pop },
	{ MODULE_CORE2, 2, domain_start },     { MODULE_CORE2, 3, domain_end },
	{ MODULE_CORE2, 4, domain_push },      { MODULE_CORE2, 5, domain_pop },
	{ MODULE_CORE2, 10, string_register }, { MODULE_CORE2, 11, string_register_wide },
	{ MODULE_CORE2, 12, domain_create },   { MODULE_CORE2, 13, domain_create_wide },
};

HOOK(int, InitializeInjectionNvtx2, const void *(*get_table)(uint32_t id))
{
	const struct callbacks *callbacks = get_table(EXPORT_TABLE_CALLBACKS);

	if (!callbacks || callbacks->size < sizeof(*callbacks))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		unsigned int count = 0;
		void ***table = NULL;

		if (callbacks->get_functions(functions[i].module, &table, &count) && table &&
		    functions[i].id < count && table[functions[i].id])
			*table[functions[i].id] = functions[i].function;
	}
	runtime_announce();
	return 1;
}
