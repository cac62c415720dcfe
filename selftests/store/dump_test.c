// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zlib.h>

#include "kselftest_harness.h"
#include "profile/profile.h"
#include "store/block.h"
#include "store/bytes.h"
#include "store/dump_reader.h"
#include "store/dump_writer.h"
#include "store/read_ahead.h"
#include "store/seeded.h"

#define MAX_EVENTS 400000
#define STAGES 6
#define STREAMS 300

static const struct trace_info info = { .start = { NS_PER_S, 1700000000 * NS_PER_S },
					.boot_id = "b00t",
					.host = "board7",
					.command = "./shop" };

/* Each test is a process of its own. What was written, and what was read back. */
static struct names names;
static struct event sent[MAX_EVENTS], got[MAX_EVENTS];
static size_t sent_count, got_count;
static uint64_t got_recorded, got_lost;
static struct trace *trace;
static struct error error;
static struct bytes dump;

static struct clock_pair at(int64_t ns)
{
	return (struct clock_pair){ info.start.monotonic + ns, info.start.wall + ns };
}

static struct dump_writer *start(int fd, struct dump_options options)
{
	struct dump_writer *writer = NULL;
	char name[32];

	for (int i = 0; i < STAGES; i++) {
		snprintf(name, sizeof(name), "module%d", i);
		names_stage(&names, "shop", i ? name : NULL, "PROCESS", 0, i % DOMAIN_COUNT);
	}
	for (int i = 0; i < STREAMS; i++) {
		snprintf(name, sizeof(name), "camera%d", i);
		names_stream(&names, name);
	}
	if (dump_writer_open(&writer, fd, &names, &info, &options, &error))
		abort();
	return writer;
}

static int send_event(struct dump_writer *writer, struct event event)
{
	sent[sent_count++] = event;
	return dump_writer_write(writer, &event, 1);
}

/* Of any size up to @bits. */
static int64_t random_bits(int bits)
{
	return (int64_t)(random_next() >> (64 - bits) >> random_below(bits));
}

static struct event random_event(int64_t time)
{
	struct event event = { .time = time,
			       .key = random_below(2) ? random_bits(6) : random_bits(64),
			       .arg = random_below(2) ? 0 : random_bits(59),
			       .stage = random_below(STAGES),
			       .stream = random_bits(16) % STREAMS,
			       .thread = random_bits(32),
			       .opening = random_below(8) ? 0 : random_next(),
			       .kind = random_below(EVENT_WORK + 1),
			       .flags = random_below(8) ? 0 : random_next() };

	if (event.kind == EVENT_GAP) {
		event.stream = random_below(DOMAIN_COUNT);
		event.key = time + random_bits(30);
		event.arg = random_bits(20);
	}
	return event;
}

/* Takes the rest of @context's bytes into @dump. */
static void *slurp(void *context)
{
	uint8_t buffer[4096];
	ssize_t size;

	while ((size = read(*(int *)context, buffer, sizeof(buffer))) > 0)
		bytes_add(&dump, buffer, size);
	return NULL;
}

static int finish(struct dump_writer *writer, int fd, int64_t ns)
{
	int status = dump_writer_close(writer, at(ns), &error);

	lseek(fd, 0, SEEK_SET);
	slurp(&fd);
	return status;
}

/* A block for each second: of begins, or with @wild of anything. */
static void write_seconds(int seconds, int events, bool wild)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ .wait = true });

	for (int64_t i = 0; i < seconds * events; i++) {
		struct event event = random_event(at(i * NS_PER_S / events).monotonic);

		if (!wild)
			event = (struct event){ .time = event.time,
						.key = i,
						.arg = 0,
						.stage = event.stage,
						.stream = event.stream };
		send_event(writer, event);
		if ((i + 1) % events == 0)
			dump_writer_tick(writer, at((i + 1) * NS_PER_S / events));
	}
	finish(writer, fd, seconds * NS_PER_S);
}

static int open_bytes(const uint8_t *data, size_t size)
{
	static int fd = -1;

	if (trace)
		trace->close(trace);
	trace = NULL;
	close(fd);
	fd = memfd_create("copy", 0);
	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	got_count = got_recorded = got_lost = 0;
	return dump_reader_open(&trace, fd, "dump", &error);
}

static int read_rest(void)
{
	const struct event *events;
	int count;

	while ((count = trace->read(trace, &events, &error)) > 0) {
		for (int i = 0; i < count; i++) {
			got[got_count++] = events[i];
			got_recorded += event_weight(&events[i]);
			got_lost += events[i].kind == EVENT_GAP ? events[i].arg : 0;
		}
	}
	return count;
}

static int read_bytes(const uint8_t *data, size_t size)
{
	return open_bytes(data, size) ?: read_rest();
}

static size_t block_at(int number, struct block *block)
{
	size_t offset = DUMP_HEADER_SIZE;

	for (; block_unpack(block, dump.data + offset) && number; number--)
		offset += BLOCK_HEADER_SIZE + block->stored_size;
	return offset;
}

/* The dump with @block and its plain @payload put at @offset, in the place of @replaced bytes. */
static int read_spliced(size_t offset, size_t replaced, struct block block, const uint8_t *payload)
{
	uint8_t header[BLOCK_HEADER_SIZE];
	struct bytes copy = { 0 };
	int status;

	block.flags &= ~BLOCK_DEFLATED;
	block.stored_size = block.size;
	block.checksum = block_checksum(payload, block.size);
	block_pack(&block, header);
	bytes_add(&copy, dump.data, offset);
	bytes_add(&copy, header, sizeof(header));
	bytes_add(&copy, payload, block.size);
	bytes_add(&copy, dump.data + offset + replaced, dump.size - offset - replaced);
	status = read_bytes(copy.data, copy.size);
	free(copy.data);
	return status;
}

/* The begins from write_seconds() that came back with another time or other names. */
static int count_altered(void)
{
	int altered = 0;

	for (const struct event *event = got; event < got + got_count; event++) {
		const struct event *original = &sent[event->key % MAX_EVENTS];

		if (event->kind != EVENT_GAP)
			altered += event->time != original->time ||
				   strcmp(trace->names.streams[event->stream],
					  names.streams[original->stream]) != 0 ||
				   strcmp(trace->names.stages[event->stage].module ?: "",
					  names.stages[original->stage].module ?: "") != 0;
	}
	return altered;
}

TEST(every_field_of_every_event_comes_back)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ .wait = true });
	int64_t time = 0;

	for (int i = 0; i < 200000; i++) {
		time += random_bits(24) - (random_below(10) ? 0 : random_bits(24));
		send_event(writer, random_event(random_below(1000) ? time : -random_bits(60)));
	}
	send_event(writer, (struct event){ .time = EVENT_TIME_LIMIT, .key = INT64_MAX });
	send_event(writer,
		   (struct event){ .time = -EVENT_TIME_LIMIT, .key = INT64_MIN, .arg = INT64_MIN });
	ASSERT_EQ(0, finish(writer, fd, NS_PER_S));

	ASSERT_EQ(0, open_bytes(dump.data, dump.size));
	ASSERT_EQ(0, read_ahead_start(&trace, &error));
	ASSERT_EQ(0, read_rest());
	ASSERT_EQ(sent_count, got_count);
	EXPECT_EQ(0, memcmp(sent, got, sent_count * sizeof(*sent)));
	EXPECT_EQ(0, trace->info.damage.places);
	EXPECT_FALSE(trace->info.unfinished);
	trace->close(trace);
}

TEST(names_edges_and_information_come_back_without_any_event)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ 0 });

	dump_writer_tick(writer, at(NS_PER_S));
	names_edge(&names, 4, 2);
	names_flag_stage(&names, 3, STAGE_PIECES);
	finish(writer, fd, 5 * NS_PER_S);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	ASSERT_EQ(STAGES, trace->names.stage_count);
	EXPECT_EQ(NULL, trace->names.stages[0].module);
	EXPECT_STREQ("module3", trace->names.stages[3].module);
	EXPECT_EQ(STAGE_PIECES, trace->names.stages[3].flags);
	EXPECT_EQ(DOMAIN_BPF, trace->names.stages[2].domain);
	ASSERT_EQ(1, trace->names.edge_count);
	EXPECT_EQ(4, trace->names.edges[0].from);
	EXPECT_EQ(2, trace->names.edges[0].to);
	EXPECT_STREQ("b00t", trace->info.boot_id);
	EXPECT_EQ(info.start.wall, trace->info.start.wall);
	EXPECT_EQ(at(5 * NS_PER_S).monotonic, trace->info.end.monotonic);
}

TEST(the_most_and_longest_names_fit_in_a_block)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ 0 });
	char name[NAMES_MAX_LENGTH + 1];

	for (int i = 0; i < NAMES_MAX_STAGES; i++) {
		snprintf(name, sizeof(name), "%0*d", NAMES_MAX_LENGTH, i);
		names_stage(&names, name, name, name, 0, 0);
		names_stream(&names, name);
	}
	for (int i = 0; i < 30000; i++)
		send_event(writer, random_event(random_bits(60)));
	finish(writer, fd, 0);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	EXPECT_EQ(sent_count, got_count);
	EXPECT_EQ(NAMES_MAX_STAGES, trace->names.stage_count);
}

TEST(more_streams_than_a_block_can_list_all_come_back)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ .wait = true });
	char name[32];

	for (int i = 0; i < 40000; i++) {
		snprintf(name, sizeof(name), "session%d", i);
		send_event(writer,
			   (struct event){ .key = i, .stream = names_stream(&names, name) });
	}
	finish(writer, fd, 0);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	EXPECT_EQ(40000, got_count);
	EXPECT_EQ(0, count_altered());
}

TEST(a_flag_takes_effect_between_the_same_events)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ 0 });
	const struct event *events;

	send_event(writer, (struct event){ .stage = 1 });
	names_flag_stage(&names, 1, STAGE_REUSED_KEYS);
	send_event(writer, (struct event){ .stage = 1 });
	finish(writer, fd, 0);

	ASSERT_EQ(0, open_bytes(dump.data, dump.size));
	ASSERT_EQ(0, read_ahead_start(&trace, &error));
	ASSERT_EQ(1, trace->read(trace, &events, &error));
	EXPECT_EQ(0, trace->names.stages[1].flags);
	ASSERT_EQ(1, trace->read(trace, &events, &error));
	EXPECT_EQ(STAGE_REUSED_KEYS, trace->names.stages[1].flags);
	trace->close(trace);
}

TEST(reading_ahead_can_be_given_up_at_any_point)
{
	const struct event *events;

	write_seconds(10, 20000, false);
	for (int wanted = 0; wanted <= 200000; wanted += 20000) {
		ASSERT_EQ(0, open_bytes(dump.data, dump.size));
		ASSERT_EQ(0, read_ahead_start(&trace, &error));
		for (int taken = 0, count; taken < wanted; taken += count) {
			count = trace->read(trace, &events, &error);
			ASSERT_LT(0, count);
		}
	}
}

TEST(a_dump_cut_anywhere_gives_its_whole_blocks)
{
	struct block block;
	size_t whole = 0, next = 2;

	write_seconds(3, 20, false);
	for (size_t size = 0; size < dump.size; size++) {
		if (size == block_at(next, &block)) {
			whole += 20;
			next = MIN(next + 2, 6);
		}
		if (size < block_at(1, &block)) {
			ASSERT_GT(0, read_bytes(dump.data, size));
			continue;
		}
		ASSERT_EQ(0, read_bytes(dump.data, size));
		ASSERT_EQ(whole, got_recorded);
		ASSERT_EQ(0, count_altered());
		ASSERT_TRUE(trace->info.unfinished);
	}
	EXPECT_EQ(60, whole);
}

TEST(any_wrong_byte_is_noticed_and_costs_one_counted_block_at_most)
{
	write_seconds(3, 20, false);
	for (size_t i = 0; i < dump.size; i++) {
		uint8_t flip = 1 + random_below(255);

		dump.data[i] ^= flip;
		ASSERT_EQ(0, read_bytes(dump.data, dump.size));
		dump.data[i] ^= flip;
		ASSERT_EQ(1, trace->info.damage.places);
		ASSERT_EQ(60, got_recorded + got_lost);
		ASSERT_LE(got_lost, 20);
		ASSERT_EQ(0, count_altered());
	}
}

TEST(blocks_that_are_missing_become_a_gap_over_their_times)
{
	struct block block;
	size_t from, to;

	write_seconds(5, 20, false);
	from = block_at(3, &block);
	to = block_at(7, &block);
	memmove(dump.data + from, dump.data + to, dump.size - to);
	ASSERT_EQ(0, read_bytes(dump.data, dump.size - (to - from)));
	ASSERT_EQ(EVENT_GAP, got[20].kind);
	EXPECT_EQ(40, got[20].arg);
	EXPECT_EQ(sent[19].time, got[20].time);
	EXPECT_EQ(sent[60].time, got[20].key);
}

TEST(repeated_blocks_and_those_of_another_recording_are_not_counted)
{
	uint8_t header[BLOCK_HEADER_SIZE];
	struct block block;
	struct bytes copy = { 0 };
	size_t from, to;

	write_seconds(3, 20, false);
	to = block_at(4, &block);
	from = block_at(3, &block);
	bytes_add(&copy, dump.data, to);
	bytes_add(&copy, dump.data + from, dump.size - from);
	ASSERT_EQ(0, read_bytes(copy.data, copy.size));
	EXPECT_EQ(60, got_count);

	block.recording++;
	block_pack(&block, header);
	memcpy(dump.data + from, header, sizeof(header));
	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	EXPECT_EQ(20, got_lost);
	free(copy.data);
}

TEST(an_impossible_event_becomes_a_loss_and_spares_its_block)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ 0 });

	send_event(writer, (struct event){ .stage = STAGES });
	send_event(writer, (struct event){ .stream = STREAMS });
	send_event(writer, (struct event){ .time = INT64_MAX });
	send_event(writer, (struct event){ .kind = EVENT_SPAN, .arg = -1 });
	send_event(writer, (struct event){ .key = 7 });
	finish(writer, fd, 0);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	EXPECT_EQ(7, got[0].key);
	EXPECT_EQ(1, got_recorded);
	EXPECT_EQ(5, got_lost);
}

TEST(later_kinds_are_passed_over_and_raw_ones_never_stored)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ 0 });

	send_event(writer, (struct event){ .kind = EVENT_RAW - 1, .stage = 999, .arg = 5 });
	send_event(writer, (struct event){ .kind = EVENT_RAW });
	send_event(writer, (struct event){ .kind = EVENT_SPAN, .arg = 9 });
	finish(writer, fd, 0);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	ASSERT_EQ(1, got_count);
	EXPECT_EQ(9, got[0].arg);
	EXPECT_EQ(1, trace->info.foreign_events);
	EXPECT_EQ(0, trace->info.damage.places);
}

TEST(a_later_type_of_block_is_skipped_unless_it_is_essential)
{
	struct block block;
	size_t offset;

	write_seconds(2, 20, false);
	offset = block_at(2, &block);
	block.type = 200;
	block.size = 5;
	ASSERT_EQ(0, read_spliced(offset, 0, block, (const uint8_t *)"later"));
	EXPECT_EQ(40, got_count);
	EXPECT_EQ(0, trace->info.damage.places);

	block.flags = BLOCK_ESSENTIAL;
	EXPECT_EQ(-EPROTONOSUPPORT, read_spliced(offset, 0, block, (const uint8_t *)"later"));
}

TEST(a_later_version_is_refused)
{
	write_seconds(1, 20, false);
	dump.data[8] = DUMP_VERSION + 1;
	le_put(dump.data + 12, block_checksum(dump.data, 12), 4);
	EXPECT_EQ(-EPROTONOSUPPORT, read_bytes(dump.data, dump.size));
}

TEST(a_block_cannot_inflate_past_its_stated_size_or_the_limit)
{
	static const uint32_t sizes[] = { 10, BLOCK_MAX_SIZE + 1, UINT32_MAX };
	struct block block;
	size_t offset;

	write_seconds(2, 20, false);
	offset = block_at(1, &block);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		block.size = sizes[i];
		block_pack(&block, dump.data + offset);
		ASSERT_EQ(0, read_bytes(dump.data, dump.size));
		EXPECT_EQ(20, got_lost);
	}
}

static bool is_sound(const struct event *event)
{
	if (event->kind >= EVENT_KIND_COUNT || llabs(event->time) > EVENT_TIME_LIMIT)
		return false;
	if (event->kind == EVENT_GAP)
		return event->stream < DOMAIN_COUNT && event->arg >= 0;
	return event->stream < trace->names.stream_count &&
	       (event->kind == EVENT_CLOSE || event->stage < trace->names.stage_count) &&
	       (event->kind != EVENT_SPAN || event->arg >= 0);
}

TEST(nonsense_behind_a_right_checksum_never_reaches_the_profile)
{
	static uint8_t plain[1 << 16], changed[1 << 16];
	struct block block;
	size_t offset;
	z_stream zlib = { .next_out = plain, .avail_out = sizeof(plain) };

	write_seconds(2, 200, true);
	offset = block_at(3, &block);
	zlib.next_in = dump.data + offset + BLOCK_HEADER_SIZE;
	zlib.avail_in = block.stored_size;
	inflateInit2(&zlib, -MAX_WBITS);
	ASSERT_EQ(Z_STREAM_END, inflate(&zlib, Z_FINISH));
	inflateEnd(&zlib);

	for (int round = 0; round < 1500; round++) {
		struct profile *profile;

		memcpy(changed, plain, block.size);
		for (int flips = 1 + random_below(4); flips; flips--)
			changed[random_below(block.size)] = random_bits(8);
		ASSERT_EQ(0, read_spliced(offset, BLOCK_HEADER_SIZE + block.stored_size, block,
					  changed));
		for (size_t i = 0; i < got_count; i++)
			ASSERT_TRUE(is_sound(&got[i]));
		profile = profile_new(&trace->names, WINDOW_ALL);
		ASSERT_EQ(0, profile_write(profile, got, got_count));
		profile_free(profile);
	}
}

/* Nobody reads the pipe until every event is in, so a writer that waited would hang the test. */
TEST(a_stalled_disk_stalls_nobody_and_its_losses_are_counted)
{
	struct dump_writer *writer;
	pthread_t reader;
	uint64_t lost;
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	writer = start(ends[1], (struct dump_options){ .backlog = 1 << 16 });
	for (int i = 0; i < MAX_EVENTS; i++)
		ASSERT_EQ(0, send_event(writer, (struct event){ .time = i,
								.key = (int64_t)random_next() }));
	lost = dump_writer_lost(writer);
	pthread_create(&reader, NULL, slurp, &ends[0]);
	ASSERT_EQ(0, dump_writer_close(writer, at(0), &error));
	close(ends[1]);
	pthread_join(reader, NULL);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	EXPECT_LT(0, lost);
	EXPECT_EQ(lost, got_lost);
	EXPECT_EQ(MAX_EVENTS, got_recorded + got_lost);
}

TEST(a_second_of_events_reaches_the_file_before_it_is_closed)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ 0 });
	uint8_t copy[1 << 16];

	send_event(writer, (struct event){ .time = at(1).monotonic });
	dump_writer_tick(writer, at(NS_PER_S));
	while (read_bytes(copy, pread(fd, copy, sizeof(copy), 0)) || !got_recorded)
		usleep(1000);
	EXPECT_TRUE(trace->info.unfinished);
	dump_writer_close(writer, at(NS_PER_S), &error);
}

TEST(a_full_disk_is_an_error_and_leaves_what_was_written)
{
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer = start(fd, (struct dump_options){ .wait = true });
	struct rlimit before, full;
	int status;

	getrlimit(RLIMIT_FSIZE, &before);
	full = (struct rlimit){ 1 << 20, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &full);
	for (int i = 0; i < MAX_EVENTS; i++)
		send_event(writer, (struct event){ .time = i, .key = (int64_t)random_next() });
	status = finish(writer, fd, 0);
	setrlimit(RLIMIT_FSIZE, &before);
	ASSERT_EQ(-EFBIG, status);

	ASSERT_EQ(0, read_bytes(dump.data, dump.size));
	ASSERT_LT(0, got_recorded);
	EXPECT_EQ(0, memcmp(sent, got, got_recorded * sizeof(*sent)));
	EXPECT_TRUE(trace->info.unfinished);
}

TEST_HARNESS_MAIN
