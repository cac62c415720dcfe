/* SPDX-License-Identifier: MIT */
/*
 * Support for old versions of libbpf. Our code is written for libbpf 1.0. This gives its calls the
 * same names and results with 0.3 (Debian 11) and 0.5 (Ubuntu 22.04), and is the only place that
 * knows of those versions.
 */
#ifndef SOURCE_BPF_COMPAT_H
#define SOURCE_BPF_COMPAT_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* The versions before 0.6 do not say which they are. */
#if !defined(LIBBPF_MAJOR_VERSION) || LIBBPF_MAJOR_VERSION < 1
#define OLD_LIBBPF

struct compat_options {
	size_t sz;
	uint32_t map_flags;
	enum bpf_attach_type expected_attach_type;
};

int compat_result(int result);
int compat_map_create(enum bpf_map_type type, const char *name, uint32_t key_size,
		      uint32_t value_size, uint32_t entries, const struct compat_options *options);
int compat_prog_load(enum bpf_prog_type type, const char *name, const char *licence,
		     const struct bpf_insn *code, size_t count,
		     const struct compat_options *options);
struct bpf_object *compat_open_mem(const void *image, size_t size,
				   const struct bpf_object_open_opts *options);
int compat_load(struct bpf_object *object);
struct bpf_map *compat_find_map(const struct bpf_object *object, const char *name);
enum bpf_prog_type compat_program_type(const struct bpf_program *program);

#ifndef LIBBPF_OPTS
#define LIBBPF_OPTS DECLARE_LIBBPF_OPTS
#endif
#undef bpf_prog_load
#define bpf_map_create_opts compat_options
#define bpf_prog_load_opts compat_options
#define bpf_map_create(...) compat_map_create(__VA_ARGS__)
#define bpf_prog_load(...) compat_prog_load(__VA_ARGS__)
#define bpf_object__open_mem(...) compat_open_mem(__VA_ARGS__)
#define bpf_object__load(...) compat_load(__VA_ARGS__)
#define bpf_object__find_map_by_name(...) compat_find_map(__VA_ARGS__)
#define bpf_program__type(...) compat_program_type(__VA_ARGS__)

/* These gave -1 in place of a negative errno. */
#define bpf_map_lookup_elem(...) compat_result(bpf_map_lookup_elem(__VA_ARGS__))
#define bpf_map_update_elem(...) compat_result(bpf_map_update_elem(__VA_ARGS__))
#define bpf_map_delete_elem(...) compat_result(bpf_map_delete_elem(__VA_ARGS__))
#define bpf_raw_tracepoint_open(...) compat_result(bpf_raw_tracepoint_open(__VA_ARGS__))
#endif

#endif
