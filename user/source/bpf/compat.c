// SPDX-License-Identifier: MIT
/* A name in parentheses is libbpf's own function, and not the macro that stands in for it. */
#include "source/bpf/compat.h"

#ifdef OLD_LIBBPF

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

/* BPF_FUNC_ktime_get_coarse_ns, from Linux 5.11. */
#define COARSE_CLOCK_HELPER 160

int compat_result(int result)
{
	return result < 0 ? -errno : result;
}

static int bpf_call(enum bpf_cmd command, union bpf_attr *attributes)
{
	return compat_result(syscall(SYS_bpf, command, attributes, sizeof(*attributes)));
}

int compat_prog_load(enum bpf_prog_type type, const char *name, const char *licence,
		     const struct bpf_insn *code, size_t count,
		     const struct compat_options *options)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.prog_type = type;
	attributes.license = (uintptr_t)licence;
	attributes.insns = (uintptr_t)code;
	attributes.insn_cnt = count;
	attributes.expected_attach_type = options ? options->expected_attach_type : 0;
	return bpf_call(BPF_PROG_LOAD, &attributes);
}

/*
 * Before Linux 5.11, maps counted as locked memory. Such a kernel is recognised by its lack of a
 * helper that came in the same version.
 */
static void memlock_lift(void)
{
	const struct bpf_insn code[] = { { .code = BPF_JMP | BPF_CALL, .imm = COARSE_CLOCK_HELPER },
					 { .code = BPF_JMP | BPF_EXIT } };
	int fd = compat_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, NULL, "Dual BSD/GPL", code,
				  ARRAY_SIZE(code), NULL);

	if (fd < 0)
		setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	else
		close(fd);
}

int compat_map_create(enum bpf_map_type type, const char *name, uint32_t key_size,
		      uint32_t value_size, uint32_t entries, const struct compat_options *options)
{
	union bpf_attr attributes;

	memlock_lift();
	memset(&attributes, 0, sizeof(attributes));
	attributes.map_type = type;
	attributes.key_size = key_size;
	attributes.value_size = value_size;
	attributes.max_entries = entries;
	attributes.map_flags = options ? options->map_flags : 0;
	if (name)
		memcpy(attributes.map_name, name, strnlen(name, sizeof(attributes.map_name) - 1));
	return bpf_call(BPF_MAP_CREATE, &attributes);
}

/* The old versions only recognise a section's name with a slash, as in "uprobe/". */
enum bpf_prog_type compat_program_type(const struct bpf_program *program)
{
	char section[64];
	enum bpf_prog_type type;
	enum bpf_attach_type attach;

	snprintf(section, sizeof(section), "%s/", bpf_program__section_name(program));
	return libbpf_prog_type_by_name(section, &type, &attach) ? BPF_PROG_TYPE_UNSPEC : type;
}

/* libbpf's own codes mean nothing to strerror(). */
static int plain_error(long err)
{
	return err <= -__LIBBPF_ERRNO__START ? -EINVAL : (int)err;
}

struct bpf_object *compat_open_mem(const void *image, size_t size,
				   const struct bpf_object_open_opts *options)
{
	struct bpf_object *object = (bpf_object__open_mem)(image, size, options);
	struct bpf_program *program;

	if (libbpf_get_error(object)) {
		errno = -plain_error(libbpf_get_error(object));
		return NULL;
	}
	bpf_object__for_each_program(program, object)
		bpf_program__set_type(program, compat_program_type(program));
	return object;
}

int compat_load(struct bpf_object *object)
{
	return plain_error((bpf_object__load)(object));
}

/* A section's map, such as .rodata, goes by the object's name and then the section's. */
struct bpf_map *compat_find_map(const struct bpf_object *object, const char *name)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const char *own = bpf_map__name(map);

		if (!strcmp(strrchr(own, '.') ?: own, name))
			return map;
	}
	return NULL;
}

#endif
