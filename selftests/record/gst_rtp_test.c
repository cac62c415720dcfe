// SPDX-License-Identifier: MIT
/*
 * Made-up packets through udpsrc, a depayloader and a sink. A frame has three packets, and the
 * depayloader gives out those frames whose packets come whole and in order.
 */
#include <string.h>

#include "kselftest_harness.h"
#include "record/gst_kinds.h"

#define PACKETS 3
#define STEP 3000
#define FRAMES 60

enum {
	PIPELINE = 1,
	SOURCE,
	DEPAYLOADER,
	SINK
};

FIXTURE(camera)
{
	struct names names;
	struct gst_interpreter *interpreter;
	int64_t now;
	uint32_t ssrc, timestamp;
	uint16_t number, expected;
	int in_order;
	/* From end to end. */
	int timed, untimed, dropped[CAUSE_COUNT], packets[CAUSE_COUNT];
};

typedef FIXTURE_DATA(camera) harness;

static int count(void *context, const struct event *events, size_t length)
{
	harness *self = context;

	for (const struct event *event = events; event < events + length; event++) {
		if (event->kind == EVENT_PACKET_LOSS)
			self->packets[event->cause] += (int)event->packets;
		if (event->kind > EVENT_SPAN || self->names.stages[event->stage].module)
			continue;
		self->timed += event->kind == EVENT_SPAN;
		self->untimed += event->kind == EVENT_END;
		if (event->kind == EVENT_DROP)
			self->dropped[event->cause]++;
	}
	return 0;
}

static void send(harness *self, uint8_t kind, uint32_t id, uint32_t arg, int64_t key)
{
	self->now += 10 * NS_PER_US;
	gst_interpreter_write(self->interpreter,
			      &(struct event){ .time = self->now,
					       .key = key,
					       .arg = arg,
					       .stream = id,
					       .thread = 1,
					       .kind = kind },
			      1);
}

static void describe(harness *self, uint64_t address, const char *factory)
{
	union gst_description description = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(gst_kinds); i++)
		if (!strcmp(gst_kinds[i].factory, factory))
			description.element = gst_kinds[i];
	description.element.element = address;
	description.element.parent = address == PIPELINE ? 0 : PIPELINE;
	memcpy(description.element.name, description.element.factory,
	       sizeof(description.element.factory));
	send(self, GST_RECORD_START, 0, 0, (int64_t)address);
	send_description(self->interpreter, &description,
			 (struct event){ .time = self->now, .kind = GST_RECORD_ELEMENT });
}

FIXTURE_SETUP(camera)
{
	*self = (harness){ .now = NS_PER_S, .ssrc = 7 };
	self->interpreter = gst_interpreter_new(&self->names, (struct event_sink){ count, self });
	describe(self, PIPELINE, "pipeline");
	describe(self, SOURCE, "udpsrc");
	describe(self, DEPAYLOADER, "rtph264depay");
	describe(self, SINK, "fakesink");
	for (uint32_t from = SOURCE; from < SINK; from++)
		send_description(self->interpreter,
				 &(union gst_description){
					 .link = { .from.element = from, .to.element = from + 1 } },
				 (struct event){ .time = self->now,
						 .stream = from,
						 .thread = 1,
						 .kind = GST_RECORD_LINK });
	send(self, GST_RECORD_SOCKET, 0, 0, SOURCE);
}

FIXTURE_TEARDOWN(camera)
{
	gst_interpreter_free(self->interpreter);
	names_release(&self->names);
}

/* Packet @index of the present frame arrives, with @first as its first byte. Only one has a PTS. */
static void arrive(harness *self, int index, uint8_t first)
{
	uint16_t number = self->number + index;
	uint32_t words[] = { htobe32((uint32_t)first << 24 | (index == PACKETS - 1) << 23 |
				     96 << 16 | number),
			     htobe32(self->timestamp), htobe32(self->ssrc) };
	int64_t key;

	memcpy(&key, words, sizeof(key));
	send(self, GST_RECORD_HEAD, 0, words[2], key);
	send(self, GST_RECORD_PUSH, SOURCE, number | 1 << 16, GST_RECORD_NO_PTS);
	if (first == 0x80 && (uint16_t)(self->expected - 1) != number) {
		self->in_order = !index			  ? 1 :
				 number == self->expected ? self->in_order + 1 :
							    -PACKETS;
		self->expected = number + 1;
		if (self->in_order == PACKETS) {
			send(self, GST_RECORD_PUSH, DEPAYLOADER, 1, GST_RECORD_NO_PTS);
			send(self, GST_RECORD_RETURN, 0, 0, 0);
		}
	}
	send(self, GST_RECORD_RETURN, 0, 0, 0);
}

/* A frame of which these packets arrive, in this order. An x is the next one, malformed. */
static void frame(harness *self, const char *order)
{
	for (const char *at = order; *at; at++)
		arrive(self, *at == 'x' ? (int)(at - order) : *at - '0', *at == 'x' ? 0xff : 0x80);
	self->number += PACKETS;
	self->timestamp += STEP;
	self->now += NS_PER_S / 30;
	gst_interpreter_advance(self->interpreter, self->now);
}

static void frames(harness *self, int count)
{
	while (count--)
		frame(self, "012");
}

/* Sound frames follow, and in all just so many were timed, and so many frames and packets lost. */
#define EXPECT_OUTCOME(timed_, cause, frames_, packets_)                                  \
	do {                                                                              \
		frames(self, FRAMES);                                                     \
		ASSERT_EQ(0, gst_interpreter_finish(self->interpreter, self->now));       \
		EXPECT_EQ(timed_, self->timed);                                           \
		EXPECT_EQ(0, self->untimed);                                              \
		for (int each = 0; each < CAUSE_COUNT; each++) {                          \
			EXPECT_EQ(each == (cause) ? (frames_) : 0, self->dropped[each]);  \
			EXPECT_EQ(each == (cause) ? (packets_) : 0, self->packets[each]); \
		}                                                                         \
		EXPECT_EQ(1, self->names.stream_count);                                   \
	} while (0)

TEST_F(camera, numbers_and_timestamps_that_wrap_lose_nothing)
{
	self->number = UINT16_MAX - 20;
	self->timestamp = UINT32_MAX - 10 * STEP;
	EXPECT_OUTCOME(FRAMES, CAUSE_NETWORK, 0, 0);
}

TEST_F(camera, a_hole_across_the_wrap_is_counted)
{
	self->number = UINT16_MAX - 5 * PACKETS;
	frames(self, 5);
	frame(self, "2");
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 1, 2);
}

TEST_F(camera, a_new_ssrc_goes_on_with_the_stream)
{
	frames(self, 5);
	self->ssrc++;
	self->number += 1000;
	self->timestamp = 0;
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 0, 0);
}

TEST_F(camera, a_sender_that_starts_again_with_its_ssrc_loses_nothing)
{
	frames(self, 5);
	self->number += 20000;
	self->timestamp += 1000 * STEP;
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 0, 0);
}

TEST_F(camera, frames_of_which_nothing_arrives_are_dropped)
{
	frames(self, 5);
	for (int i = 0; i < 4; i++)
		frame(self, "");
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 4, 4 * PACKETS);
}

TEST_F(camera, a_lost_marker_costs_its_own_frame)
{
	frames(self, 5);
	frame(self, "01");
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 1, 1);
}

TEST_F(camera, what_the_socket_discarded_is_not_the_networks_loss)
{
	frames(self, 5);
	send(self, GST_RECORD_SOCKET, 0, 1, SOURCE);
	frame(self, "02");
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_SOCKET, 1, 1);
}

TEST_F(camera, a_malformed_packet_costs_its_frame_and_counts_once)
{
	frames(self, 5);
	frame(self, "0x2");
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_DAMAGED, 1, 1);
}

TEST_F(camera, a_packet_that_comes_twice_counts_once)
{
	frames(self, 5);
	frame(self, "01122");
	EXPECT_OUTCOME(6 + FRAMES, CAUSE_NETWORK, 0, 0);
}

TEST_F(camera, a_packet_out_of_order_is_late_and_not_lost)
{
	frames(self, 5);
	frame(self, "021");
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_LATE, 1, 1);
}

TEST_F(camera, two_frames_with_one_timestamp_are_two)
{
	frames(self, 5);
	self->timestamp -= STEP;
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 0, 0);
}

TEST_F(camera, packets_that_the_tracer_missed_are_no_loss)
{
	struct event gap = { .kind = EVENT_GAP, .domain = DOMAIN_MEMORY };

	frames(self, 5);
	gap.time = self->now;
	frame(self, "");
	gap.until = self->now;
	gst_interpreter_write(self->interpreter, &gap, 1);
	EXPECT_OUTCOME(5 + FRAMES, CAUSE_NETWORK, 0, 0);
}

TEST_HARNESS_MAIN
