// SPDX-License-Identifier: MIT
#include "record/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/elf_symbols.h"
#include "base/program.h"
#include "base/util.h"
#include "uapi/runtime_api.h"
#include "uapi/runtime_python.h"
#include "uapi/runtime_table.h"

#define OWN_NAMES "own names"
#define PYTHON_NAME "python*"
/* This script prints those of its arguments that could be imported, without importing them. */
#define PYTHON_SCRIPT                              \
	"import importlib.util, sys\n"             \
	"for name in sys.argv[1:]:\n"              \
	"    if importlib.util.find_spec(name):\n" \
	"        print(name)\n"

#define RUNTIME_ID(id, ...) RUNTIME_##id,
#define RUNTIME_NAME(id, name, ...) name,
enum {
	RUNTIMES(RUNTIME_ID)
};
static const char *const runtime_names[] = { RUNTIMES(RUNTIME_NAME) };

#define NATIVE_ROW(id, symbol, role, ...) { symbol, RUNTIME_##id, role },
static const struct native_row {
	const char *symbol;
	uint8_t runtime, role;
} native_rows[] = { ENTRY_POINTS(NATIVE_ROW) }, slot_rows[] = { SLOT_ENTRY_POINTS(NATIVE_ROW) };

#define PYTHON_ROW(runtime, module, name, role, ...) { runtime, module, role },
static const struct python_row {
	const char *runtime, *module;
	uint8_t role;
} python_rows[] = {
	PYTHON_ENTRY_POINTS(PYTHON_ROW)
	/*
	 * These packages have no Python hooks. They call the hooked functions of their native
	 * libraries.
	 */
	{ "OpenVINO", "openvino", ROLE_INFER },
	{ "ACL", "acl", ROLE_INFER },
	{ "NVTX", "nvtx", ROLE_STAGE },
};

/* Symbols that show the use of a framework whose hooks are not in the tables of runtimes. */
static const struct other_row {
	const char *symbol, *runtime, *stage;
} other_rows[] = {
	{ "av_read_frame", "FFmpeg", "read" },
	{ "avcodec_send_packet", "FFmpeg", "decode" },
	{ "avcodec_send_frame", "FFmpeg", "encode" },
	{ "gst_element_set_state", "GStreamer", OWN_NAMES },
	{ "v4l2_ioctl", "V4L2", "capture" },
};

struct scan {
	struct inventory *inventory;
	const char *path;
	bool is_program;
	bool has_dlsym, has_ioctl;
	int err;
};

/* NULL for a role that makes no stage by itself. */
static const char *role_stage(enum runtime_role role)
{
	static const char *const stages[ROLE_COUNT] = {
		[ROLE_CAPTURE] = "capture", [ROLE_LOAD] = "load",   [ROLE_INFER] = "infer",
		[ROLE_SUBMIT] = "infer",    [ROLE_START] = "infer", [ROLE_WRITE] = "write",
		[ROLE_STAGE] = OWN_NAMES,
	};

	return stages[role];
}

/* Each stage of a runtime is listed once, with the first place that was seen. */
static void scan_add(struct scan *scan, const char *stage, const char *runtime,
		     enum evidence evidence)
{
	struct inventory *inventory = scan->inventory;
	char *place;

	for (size_t i = 0; stage && i < inventory->count; i++)
		if (!strcmp(inventory->items[i].stage, stage) &&
		    !strcmp(inventory->items[i].runtime, runtime))
			return;
	if (!stage)
		return;
	place = strdup(scan->path);
	if (!place || array_reserve(inventory->items, inventory->capacity, inventory->count + 1)) {
		free(place);
		scan->err = -ENOMEM;
		return;
	}
	inventory->items[inventory->count++] =
		(struct inventory_item){ stage, runtime, evidence, place };
}

/*
 * Some runtimes export one symbol, which gives a table of function pointers (the slots). Finding
 * that symbol adds the stages of all the slots.
 */
static void scan_add_row(struct scan *scan, const struct native_row *row, enum evidence evidence)
{
	scan_add(scan, role_stage(row->role), runtime_names[row->runtime], evidence);
	for (size_t i = 0; i < ARRAY_SIZE(slot_rows); i++)
		if (slot_rows[i].runtime == row->runtime)
			scan_add(scan, role_stage(slot_rows[i].role), runtime_names[row->runtime],
				 evidence);
}

static void symbol_visit(void *context, const char *name, bool defined)
{
	enum evidence evidence = defined ? EVIDENCE_LINKED_IN : EVIDENCE_CALLED;
	struct scan *scan = context;

	if (defined && !scan->is_program)
		return;
	scan->has_dlsym |= !strcmp(name, "dlsym");
	scan->has_ioctl |= !strcmp(name, "ioctl") || !strcmp(name, "__ioctl_time64");
	if (!strcmp(name, "stagetrace_stage"))
		scan_add(scan, OWN_NAMES, "libstagetrace", EVIDENCE_CALLED);
	for (size_t i = 0; i < ARRAY_SIZE(native_rows); i++)
		if (!strcmp(name, native_rows[i].symbol))
			scan_add_row(scan, &native_rows[i], evidence);
	for (size_t i = 0; i < ARRAY_SIZE(other_rows); i++)
		if (!strcmp(name, other_rows[i].symbol))
			scan_add(scan, other_rows[i].stage, other_rows[i].runtime, evidence);
}

/*
 * Look for uses that leave no symbol, only a string: NVTX, V4L2, and functions found with dlsym().
 */
static void scan_strings(struct scan *scan, int fd)
{
	struct stat status;
	size_t size = fstat(fd, &status) ? 0 : status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return;
	if (memmem(bytes, size, "InitializeInjectionNvtx2", strlen("InitializeInjectionNvtx2")))
		scan_add(scan, OWN_NAMES, "NVTX", EVIDENCE_CALLED);
	if (scan->is_program && scan->has_ioctl &&
	    memmem(bytes, size, "/dev/video", strlen("/dev/video")))
		scan_add(scan, "capture", "V4L2", EVIDENCE_NAMED);
	for (size_t i = 0; scan->is_program && scan->has_dlsym && i < ARRAY_SIZE(native_rows); i++)
		if (memmem(bytes, size, native_rows[i].symbol, strlen(native_rows[i].symbol) + 1))
			scan_add_row(scan, &native_rows[i], EVIDENCE_NAMED);
	munmap(bytes, size);
}

static int file_scan(struct inventory *inventory, const char *path, bool is_program)
{
	struct scan scan = { inventory, path, is_program };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), err;

	if (fd < 0)
		return -errno;
	err = elf_symbols_walk(fd, symbol_visit, &scan);
	if (!err)
		scan_strings(&scan, fd);
	close(fd);
	return err ?: scan.err;
}

/* What the command prints, or NULL if it fails. */
static FILE *command_output(char *const *argv)
{
	int fd = memfd_create("output", MFD_CLOEXEC), status = -1;
	posix_spawn_file_actions_t actions;
	FILE *output = NULL;
	pid_t pid;

	if (fd >= 0 && !posix_spawn_file_actions_init(&actions)) {
		if (!posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO) &&
		    !posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
						      O_WRONLY, 0) &&
		    !posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ))
			waitpid(pid, &status, 0);
		posix_spawn_file_actions_destroy(&actions);
	}
	if (!status && !lseek(fd, 0, SEEK_SET))
		output = fdopen(fd, "r");
	if (!output && fd >= 0)
		close(fd);
	return output;
}

/* ldd's lines are "NAME => PATH (ADDRESS)". */
static int libraries_scan(struct inventory *inventory, char *program)
{
	FILE *list = command_output((char *[]){ "ldd", "--", program, NULL });
	char line[PATH_MAX + NAME_MAX + 32];
	int err = 0;

	if (!list)
		error_set(&inventory->remark, 0,
			  "ldd lists no libraries for it. If it is static, it gets no hooks.");
	while (list && err != -ENOMEM && fgets(line, sizeof(line), list)) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

		if (arrow && address > arrow + strlen(" => ")) {
			address[-1] = '\0';
			err = file_scan(inventory, arrow + strlen(" => "), false);
		} else if (arrow && !address) {
			*arrow = '\0';
			error_set(&inventory->remark, 0, "Its library %.200s is not found.",
				  line + strspn(line, "\t "));
		}
	}
	if (list)
		fclose(list);
	return err == -ENOMEM ? err : 0;
}

static int python_scan(struct inventory *inventory, char *python, struct error *error)
{
	char *argv[3 + ARRAY_SIZE(python_rows) + 1] = { python, "-c", PYTHON_SCRIPT };
	char packages[ARRAY_SIZE(python_rows)][64], line[sizeof(*packages)];
	struct scan scan = { inventory, line };
	FILE *list;

	for (size_t i = 0; i < ARRAY_SIZE(python_rows); i++) {
		snprintf(packages[i], sizeof(*packages), "%.*s",
			 (int)strcspn(python_rows[i].module, "."), python_rows[i].module);
		argv[3 + i] = packages[i];
	}
	list = command_output(argv);
	if (!list)
		return error_set(error, -ENOEXEC, "cannot ask '%s' what it can import", python);
	while (fgets(line, sizeof(line), list)) {
		line[strcspn(line, "\n")] = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(python_rows); i++)
			if (!strcmp(line, packages[i]))
				scan_add(&scan, role_stage(python_rows[i].role),
					 python_rows[i].runtime, EVIDENCE_IMPORTABLE);
	}
	fclose(list);
	return scan.err ? error_no_memory(error) : 0;
}

static bool is_python(const char *path)
{
	const char *slash = strrchr(path, '/');

	return !fnmatch(PYTHON_NAME, slash ? slash + 1 : path, 0);
}

/* The Python that would run the script @path, by its first line or its suffix; or NULL. */
static char *script_python(const char *path, char line[PATH_MAX])
{
	FILE *script = fopen(path, "re");
	bool has_line = script && fgets(line, PATH_MAX, script) && !strncmp(line, "#!", 2);
	char *word, *rest = line + 2;

	if (script)
		fclose(script);
	while (has_line && (word = strsep(&rest, " \t\n")))
		if (is_python(word))
			return word;
	return fnmatch("*.py", path, 0) ? NULL : "python3";
}

int inventory_take(struct inventory *inventory, char *const *argv, struct error *error)
{
	char path[PATH_MAX], line[PATH_MAX], *python;
	struct stat status;
	int err;

	*inventory = (struct inventory){ 0 };
	/* A script or a library need not be executable. */
	if (program_find(argv[0], path))
		snprintf(path, sizeof(path), "%s%s", strchr(argv[0], '/') ? "" : "./", argv[0]);
	if (stat(path, &status))
		return error_set(error, -errno, "cannot find '%s': %s", argv[0], strerror(errno));
	python = !S_ISREG(status.st_mode)		? NULL :
		 is_python(path) && !access(path, X_OK) ? path :
							  script_python(path, line);
	if (python)
		return python_scan(inventory, python, error);
	err = S_ISREG(status.st_mode) ? file_scan(inventory, path, true) : -ENOEXEC;
	if (err == -ENOEXEC)
		return error_set(
			error, err,
			"'%s' is neither a program for this machine nor Python: name the program that it starts",
			argv[0]);
	err = err ?: libraries_scan(inventory, path);
	return err ? error_set(error, err, "cannot read '%s': %s", argv[0], strerror(-err)) : 0;
}

void inventory_release(struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->count; i++)
		free(inventory->items[i].place);
	free(inventory->items);
}
