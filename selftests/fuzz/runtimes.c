// SPDX-License-Identifier: MIT
/*
 * The records of the hooks on runtimes, among the library's own events. Whatever they say, each
 * event that comes of them must be one that a dump can hold.
 */
#include "fuzz/stored_events.h"
#include "interpret/runtime/interpreter.h"
#include "record/event_chain.h"
#include "uapi/runtime_record.h"

#define RECORD_KINDS (RUNTIME_RECORD_EXIT - RUNTIME_RECORD_ENTER + 1)
#define STAGES 6

/* The recorder has checked its stage, and nothing else. */
static struct event event_take(struct cursor *in)
{
	uint8_t kind = cursor_byte(in) % (RECORD_KINDS + EVENT_DROP + 1), who = cursor_byte(in);
	struct event event = { .thread = who % 4 + 1, .stage = cursor_byte(in) % STAGES };

	event.key = take_number(in);
	if (kind >= RECORD_KINDS) {
		event.kind = kind - RECORD_KINDS;
		return event;
	}
	event.kind = RUNTIME_RECORD_ENTER + kind;
	event.flags = cursor_byte(in);
	event.arg = (int64_t)((uint64_t)(who / 128 + 1) << 32 | (uint32_t)take_number(in));
	event.stream = who;
	if (!runtime_record_has_stage(event.kind, event.flags))
		event.stage = UINT16_MAX;
	return event;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const modules[STAGES] = { "capture", "infer", "write",
						     "program", NULL,	 "x" };
	struct cursor in = { data, data + size };
	struct names names = { 0 };
	struct event_chain chain;
	int64_t now = NS_PER_S;

	for (int i = 0; i < STAGES; i++)
		require(names_stage(&names, i < STAGES - 1 ? "app" : "shop", modules[i], "PROCESS",
				    0, DOMAIN_MEMORY) == i);
	require(!names_stream(&names, "door"));
	require(!event_chain_open(&chain, &names, false, false,
				  (struct event_sink){ require_storable, &names }));
	while (cursor_left(&in)) {
		uint8_t step = cursor_byte(&in);
		struct event event = event_take(&in);

		/* A record may be late. */
		now += (int64_t)1 << step % 36;
		event.time = step >= 248 ? now - NS_PER_MS : now;
		require(!chain.merged.write(chain.merged.context, &event, 1));
		if (step & 64)
			require(!runtime_interpreter_advance(chain.runtimes, now));
	}
	require(!event_chain_finish(&chain, now));
	event_chain_close(&chain);
	names_release(&names);
	return 0;
}
