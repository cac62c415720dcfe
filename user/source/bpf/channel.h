/* SPDX-License-Identifier: MIT */
/*
 * One BPF ring, and the objects that write to it. It counts what the ring loses, and detaches
 * probes for a while when they fire so often that they harm the program.
 */
#ifndef SOURCE_BPF_CHANNEL_H
#define SOURCE_BPF_CHANNEL_H

#include "base/memory_budget.h"
#include "model/event_queue.h"
#include "source/rate_limiter.h"
#include "source/bpf/links.h"
#include "uapi/channel.h"

/* An object file compiled from bpf/, and embedded in this program. */
struct image {
	const char *start, *end;
};

#define IMAGE_DEFINE(name)                                                                  \
	__asm__(".pushsection .rodata\n"                                                    \
		".balign 8\n" #name "_start: .incbin \"" #name ".bpf.o\"\n" #name "_end:\n" \
		".popsection");                                                             \
	extern const char name##_start[] __attribute__((visibility("hidden")));             \
	extern const char name##_end[] __attribute__((visibility("hidden")));               \
	static const struct image name##_image = { name##_start, name##_end }

struct channel_settings {
	struct event_queue *event_queue;
	void (*take)(void *context, const void *record, size_t size);
	void *context;
	int64_t size; /* the largest size for the ring, which is all resident from the start */
	struct memory_budget *budget; /* which the ring comes out of, or NULL */
	double most; /* the largest fraction of the remaining budget that the ring may take */
	int64_t rate; /* records a second past which the probes are paused; zero for no limit */
	/*
	 * If set, @rate limits each thread, and the total may be @rate for each CPU. The channel
	 * then does not count records itself: @take must pass them to rate_limiter_count().
	 */
	bool rate_is_per_thread;
	bool size_is_capped; /* a larger --buffer would not make the ring larger */
	enum event_domain domain;
	int poll_fd; /* an epoll set that is to hold the ring, or -1 */
};

/* A zeroed channel is closed. */
struct channel {
	struct channel_settings settings;
	int ring_fd, state_fd;
	struct ring_buffer *ring;
	uint32_t ring_size;
	struct channel_state *state;
	struct loaded *objects;
	size_t object_count, object_capacity;

	uint64_t lost;
	int64_t read_at;
	uint64_t records;

	struct link_group links; /* the uprobes that write to it must join this */
	struct rate_limiter limiter;
	int64_t blind_from; /* since when the probes have been detached, or zero */
	int64_t reported_until; /* the time up to which that has been reported as a gap */
};

/* Its programs report nothing until channel_enable(). A failure leaves it closed. */
int channel_open(struct channel *channel, const struct channel_settings *settings);
void channel_close(struct channel *channel);

/* Load a copy of @image with these values of its constants. The channel owns it. */
int channel_load(struct channel *channel, const struct image *image, const void *constants,
		 size_t size, struct bpf_object **object);

void channel_unload(struct channel *channel, struct bpf_object *object);

int channel_program(const struct bpf_object *object, const char *name);

void channel_enable(struct channel *channel);

/* Count a record that the programs could not make. */
void channel_lose(struct channel *channel);

/*
 * Take what has arrived, and report what was lost. With @last, the programs are stopped first.
 * Gives true the first time that the probes are paused for firing too often.
 */
bool channel_read(struct channel *channel, bool last);

/*
 * Whether the eBPF programs would report another id for @pid than the one we know. That happens
 * when the recorder is in a container, and @pid is in another container inside that.
 */
bool channel_mistakes_id(pid_t pid);

#endif
