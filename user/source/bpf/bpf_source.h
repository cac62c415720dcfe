/* SPDX-License-Identifier: MIT */
/*
 * The source for --probe, FFmpeg and the tracepoints, which are all traced with eBPF. GStreamer's
 * uprobes have their own source in gst_probes.h.
 */
#ifndef SOURCE_BPF_BPF_SOURCE_H
#define SOURCE_BPF_BPF_SOURCE_H

#include <errno.h>
#include <sys/types.h>

#include "source/bpf/bpf_settings.h"

#if WITH_BPF

/* Whether this process can use eBPF at all. */
int bpf_source_check(struct error *error);

/* Check and load what was asked for. What this kernel lacks goes to the notes. */
int bpf_source_open(struct source **source, const struct bpf_settings *settings,
		    struct error *error);

/* Attach, also to the command and its children if it is running by now. */
int bpf_source_start(struct source *source, bool launched, struct error *error);

/* Call this after bpf_source_start(), when the command has been forked and waits to call exec. */
void bpf_source_hold(struct source *source, pid_t pid);

/*
 * Add a process that is already running. It may have run untraced from @since, which is zero for
 * one that was there when the recording began.
 */
void bpf_source_add(struct source *source, pid_t pid, int64_t since);

/* Whether any probe has been attached. */
bool bpf_source_found(const struct source *source);

#else

#if defined(__x86_64__) || defined(__aarch64__)
#define BPF_REMEDY "install clang, libbpf-dev and libelf-dev, and build again"
#else
#define BPF_REMEDY "the probes are for x86-64 and arm64"
#endif

static inline int bpf_source_check(struct error *error)
{
	return error_set(error, -ENOSYS, "this build left it out: " BPF_REMEDY);
}

static inline int bpf_source_open(struct source **source, const struct bpf_settings *settings,
				  struct error *error)
{
	const struct bpf_options *options = settings->options;

	*source = NULL;
	if (options->probes.count || options->v4l2 || options->fences || options->sched)
		return error_set(
			error, -ENOSYS,
			"--probe, --v4l2, --fences and --sched need eBPF, which this build lacks; " BPF_REMEDY);
	return 0;
}

#define bpf_source_start(source, launched, error) 0
#define bpf_source_hold(source, pid) ((void)0)
#define bpf_source_found(source) false
#define bpf_source_add(source, pid, since) ((void)(since))

#endif

#endif
