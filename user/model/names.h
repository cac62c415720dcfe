/* SPDX-License-Identifier: MIT */
/*
 * The stages and streams of a trace. Equal names get one id, whichever source they come from.
 * Ids count up from zero and stay valid, as do the strings, but see names_transient_stream().
 * Names are untrusted bytes. A URL in a name is redacted as it comes in: see redact.h. All zeroes
 * is an empty set.
 */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/table.h"
#include "model/stacks.h"
#include "model/name.h"
#include "model/stream_set.h"

#define NAMES_MAX_STAGES 16384
#define NAMES_MAX_NESTED 262144 /* on top of those: STAGE_NESTED ones */
#define NAMES_MAX_STREAMS 1048576
#define NAMES_MAX_EDGES 65536

/* The stream that stands for all those past a limit. */
#define NAMES_OTHER_STREAMS "(other streams)"

/* The process of the stage that stands for a whole pipeline. */
#define NAMES_OVERALL_PROCESS "OVERALL"

/* The process of a stage in which frames only wait. */
#define NAMES_QUEUE_PROCESS "INPUT_QUEUE"

#define NAMES_FFMPEG_PIPELINE "ffmpeg"

/*
 * The samplers whose gauges the findings read. A throttling gauge says how far a processor is held
 * back.
 */
#define NAMES_THROTTLING_SAMPLER "throttling"
#define NAMES_FREQUENCY_SAMPLER "frequency"

/* The process of a stage whose spans are the pauses of a garbage collector. */
#define NAMES_COLLECTOR_PROCESS "COLLECTION"

/* The values are part of the dump format. */
enum stage_flag {
	STAGE_LOAD = 1 << 0, /* belongs to the load phase */
	STAGE_REUSED_KEYS = 1 << 1, /* keys are buffer indices or addresses */
	STAGE_OWN_TIME = 1 << 2, /* the source reports working time, which is then the busy time */
	STAGE_TRACKED = 1 << 3, /* the source reports every drop, so that none is inferred */
	STAGE_ASYNC = 1 << 4, /* has threads of its own, so its working time is an upper bound */
	STAGE_PIECES = 1 << 5, /* handles packets or chunks of bytes, not whole frames */
	STAGE_UNLINKED = 1 << 6, /* a source fed from outside: the time before it is not known */
	STAGE_GAUGE = 1 << 7, /* only a value: its module is its name, and its process its unit */
	STAGE_SHARED = 1 << 10, /* several workers of one name, each with streams of its own */
	STAGE_NESTED = 1 << 12, /* spans of another producer, which are no pipeline's steps */
	STAGE_SHEDS = 1 << 13, /* its drops are frames that it skipped because they were late */
	STAGE_HIDES_DROPS = 1 << 14, /* it may drop frames unseen, so their number is unknown */
	/* Its threads wait in it for input, so an end's work is the time just before that end. */
	STAGE_AWAITS_INPUT = 1 << 15,
	STAGE_NET_LATENCY = 1 << 16, /* other stages run inside it, so its latency is its work */
	STAGE_IF_USED = 1 << 17, /* it is named before anyone knows whether frames will come */
	/* With STAGE_NESTED: it only sums up other spans, and has no time of its own. */
	STAGE_SUMMARY = 1 << 18,
	STAGE_HIDES_WORK = 1 << 19, /* it may work unseen, so its working time is a lower bound */
	STAGE_PER_STREAM = 1 << 20, /* each stream has an instance of it, and waits for no other */
};

enum phase {
	PHASE_LOAD = 1 << 0,
	PHASE_EXECUTE = 1 << 1,
};

struct stage_name {
	char *pipeline;
	char *module; /* NULL for the pipeline as a whole */
	char *process;
	char *factory; /* its type, such as a GStreamer element's factory; or NULL */
	char *bin; /* the bin that created it internally, or NULL */
	uint32_t flags;
	uint8_t domain; /* enum event_domain; DOMAIN_ALL if it has several */
	uint8_t origin; /* in a merge, the board or the file that it comes from */
};

static inline bool stage_is_collector(const struct stage_name *stage)
{
	return !strcmp(stage->process, NAMES_COLLECTOR_PROCESS);
}

/* Frames go from one stage to the other. Only a source that knows its topology gives these. */
struct stage_edge {
	uint32_t from;
	uint32_t to;
};

struct stream_naming;

struct names {
	const struct stream_naming *naming; /* the rules of --name-stream, or NULL */
	struct stage_name *stages;
	char **streams;
	struct stage_edge *edges;
	size_t stage_count, stream_count, edge_count;
	struct stacks stacks; /* those of the samples */
	/* Goes up whenever anything about an existing stage changes. */
	uint32_t revision;
	uint32_t stream_limit; /* if it is to be lower than NAMES_MAX_STREAMS */
	size_t fresh_streams; /* the transient ones added since names_sweep() */

	size_t nested_count;
	size_t stage_capacity, stream_capacity, edge_capacity;
	uint8_t *stream_lifetimes; /* by id: whether it is lasting, transient or free */
	uint32_t *free_streams;
	size_t lifetime_capacity, free_count, free_capacity;
	struct table stage_index, stream_index, edge_index;
};

/*
 * The id of a stage, which is added if it is new and otherwise gains @flags.
 * Fails with -ENOMEM, -ENAMETOOLONG, or -ENOSPC past NAMES_MAX_STAGES or NAMES_MAX_NESTED.
 */
int names_stage(struct names *names, const char *pipeline, const char *module, const char *process,
		uint32_t flags, uint8_t domain);

/* Whether @stage is a gauge of @sampler, also under the label that a merge puts in front. */
bool stage_is_sampled_by(const struct stage_name *stage, const char *sampler);

void names_flag_stage(struct names *names, uint32_t stage, uint32_t flags);

/*
 * Set the stage's @factory and @bin, where it does not have them yet. Either may be NULL. Fails
 * like names_stream().
 */
int names_describe_stage(struct names *names, uint32_t stage, const char *factory, const char *bin);

/* Like names_stage(), but copies a stage from another set of names, with all its details. */
int names_copy_stage(struct names *names, const struct stage_name *stage);

/* The id of a stream, which is added if it is new. Fails with -ENOMEM or -ENAMETOOLONG. */
int names_stream(struct names *names, const char *name);

/*
 * Like names_stream(), for a caller that can tell the recorder which ids it still uses. Once the id
 * is unused, names_sweep() may free it for another name, unless names_stream() has also been called
 * for this name.
 */
int names_transient_stream(struct names *names, const char *name);

/* Free the ids of the transient streams that are not @used. Gives 0 or -ENOMEM. */
int names_sweep(struct names *names, const struct stream_set *used);

/* Gives 0 or -ENOMEM. Repeats, and edges past NAMES_MAX_EDGES, are left out. */
int names_edge(struct names *names, uint32_t from, uint32_t to);

/*
 * Copy what is new in @from to @to, with the same ids. @to must be empty or an earlier copy of
 * @from. Gives 0 or -ENOMEM.
 */
int names_catch_up(struct names *to, const struct names *from);

/*
 * Copy @length bytes as a name. A text that is too long is cut, and ends in a hash of the whole
 * text so that it stays distinct.
 */
void names_fit(char name[NAMES_MAX_LENGTH + 1], const char *text, size_t length);

void names_release(struct names *names);

#endif
