// SPDX-License-Identifier: MIT
/*
 * GStreamer's records, with the heads of RTP packets among them, as selftests/gstreamer/capture.c
 * stores them. The seeds are the starts of real runs, which no made-up script would come near.
 */
#include "fuzz/stored_events.h"
#include "interpret/gst/interpreter.h"

#ifdef FUZZING
/* By whole records, since a byte that is put in or taken out would spoil all that follow. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	struct event *records = (struct event *)data;
	size_t count = size / sizeof(*records);

	if (count < 2)
		return LLVMFuzzerMutate(data, size, room);
	for (int edits = 1 + rand_r(&seed) % 4; edits-- && count > 1;) {
		struct event *one = &records[rand_r(&seed) % count];
		struct event *other = &records[rand_r(&seed) % count], copy = *other;
		size_t after = records + count - one;

		switch (rand_r(&seed) % 6) {
		case 0:
			memmove(one, one + 1, (after - 1) * sizeof(*one));
			count--;
			break;
		case 1:
			if ((count + 1) * sizeof(*one) > room)
				break;
			memmove(one + 1, one, after * sizeof(*one));
			*one = copy;
			count++;
			break;
		case 2:
			*other = *one;
			*one = copy;
			break;
		default:
			LLVMFuzzerMutate((uint8_t *)one, sizeof(*one), sizeof(*one));
		}
	}
	return count * sizeof(*records);
}
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct names names = { 0 };
	struct gst_interpreter *interpreter =
		gst_interpreter_new(&names, (struct event_sink){ require_storable, &names });
	int64_t now = NS_PER_S;
	struct event record;

	for (; size >= sizeof(record); data += sizeof(record), size -= sizeof(record)) {
		memcpy(&record, data, sizeof(record));
		/* A region's record has no more bits than these, and the merge orders the times. */
		record.time = now += (record.time & 0x3ffffff) * NS_PER_US;
		record.kind |= EVENT_RAW;
		record.stage &= UINT16_MAX;
		record.arg &= UINT32_MAX;
		require(!gst_interpreter_advance(interpreter, now));
		require(!gst_interpreter_write(interpreter, &record, 1));
	}
	require(!gst_interpreter_finish(interpreter, now));
	gst_interpreter_free(interpreter);
	names_release(&names);
	return 0;
}
