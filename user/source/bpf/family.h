/* SPDX-License-Identifier: MIT */
/*
 * A family is one kind of eBPF probe: a --probe, FFmpeg, V4L2, fences or the scheduler. Each has
 * objects and rings of its own, so that one can fail without the others.
 */
#ifndef SOURCE_BPF_FAMILY_H
#define SOURCE_BPF_FAMILY_H

#include "source/bpf/bpf_settings.h"
#include "source/bpf/channel.h"
#include "source/process/tree.h"

/* What the families share. */
struct family_shared {
	struct bpf_settings settings;
	struct event_queue event_queue;
	int poll_fd;
	bool found;
	unsigned int late_count;
	int64_t longest_late;
};

struct family {
	/*
	 * These two may be NULL. A process's exit is passed on only after a read, so that its last
	 * records come first.
	 */
	int (*start)(struct family *family, struct error *error);
	void (*on_change)(struct family *family, const struct process_change *change);
	void (*read)(struct family *family, bool last);
	void (*close)(struct family *family);
};

void family_note(const struct family_shared *shared, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Mark a gap for a time in which a process could run before its probes were attached. */
void family_mark_late(struct family_shared *shared, int64_t from, int64_t to);

/* The settings for a ring of at most @size bytes. The caller adds @take and @context. */
struct channel_settings family_channel_settings(struct family_shared *shared, int64_t size);

/*
 * Each sets *@family, which must be closed even after a failure. -EOPNOTSUPP means that the kernel
 * lacks something.
 */
int user_probes_open(struct family **family, struct family_shared *shared,
		     const struct probe_spec *spec, struct error *error);
int ffmpeg_probes_open(struct family **family, struct family_shared *shared, struct error *error);
int v4l2_probes_open(struct family **family, struct family_shared *shared, struct error *error);
int fence_probes_open(struct family **family, struct family_shared *shared, struct error *error);
int sched_probes_open(struct family **family, struct family_shared *shared, struct error *error);

#endif
