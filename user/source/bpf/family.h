/* SPDX-License-Identifier: MIT */
/* One kind of probe. Each has objects and rings of its own, so that they fail separately. */
#ifndef SOURCE_BPF_FAMILY_H
#define SOURCE_BPF_FAMILY_H

#include "source/bpf/bpf_settings.h"
#include "source/bpf/channel.h"
#include "source/process/tree.h"

/* What the families share. */
struct host {
	struct bpf_settings settings;
	struct event_queue event_queue;
	int poll_fd;
	bool found;
	unsigned int late_count;
	int64_t longest_late;
};

struct family {
	/* These two may be NULL. An exit is heard after the read that follows it. */
	int (*start)(struct family *family, struct error *error);
	void (*hear)(struct family *family, const struct news *news);
	void (*read)(struct family *family, bool last);
	void (*close)(struct family *family);
};

void host_note(const struct host *host, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* A process could run without its probes for this time. */
void host_late(struct host *host, int64_t from, int64_t to);

/* For a ring of at most @size. The caller adds @take and @context. */
struct channel_settings host_channel(struct host *host, int64_t size);

/* Each sets *@family, which must be closed, even if it fails. -EOPNOTSUPP blames the kernel. */
int user_probes_open(struct family **family, struct host *host, const struct probe_spec *spec,
		     struct error *error);
int ffmpeg_probes_open(struct family **family, struct host *host, struct error *error);
int v4l2_probes_open(struct family **family, struct host *host, struct error *error);
int fence_probes_open(struct family **family, struct host *host, struct error *error);
int sched_probes_open(struct family **family, struct host *host, struct error *error);

#endif
