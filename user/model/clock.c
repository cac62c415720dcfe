// SPDX-License-Identifier: MIT
#include "model/clock.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/timex.h>
#include <unistd.h>

#include "base/elf_symbols.h"
#include "base/util.h"
#include "sdk/counter.h"

#define CLOCKSOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define SAMPLE_TRIES 5
/* How far ahead another CPU's counter may seem to be. */
#define SKEW_LIMIT (100.0 * NS_PER_US)
/* How long a thread may have stood still between reading the counter and storing its record. */
#define AGE_LIMIT (3600.0 * NS_PER_S)

int64_t clock_now(void)
{
	return monotonic_read();
}

int64_t clock_thread_cpu(void)
{
	struct timespec used = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

struct clock_pair clock_pair_now(void)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	return (struct clock_pair){ clock_now(), wall.tv_sec * NS_PER_S + wall.tv_nsec };
}

int64_t clock_wall_error(void)
{
	struct timex state = { .modes = 0 };

	/* With no daemon the bound grows to 16 s and stays there, however far off the clock is. */
	if (adjtimex(&state) < 0 || state.status & STA_UNSYNC)
		return 0;
	return MAX(state.maxerror, 1) * NS_PER_US;
}

/* The file describes the time namespace of our children, which is also our own. */
static int64_t namespace_offset(void)
{
	FILE *file = fopen("/proc/self/timens_offsets", "re");
	long long seconds = 0, nanoseconds = 0;

	if (!file)
		return 0;
	/* The first line is that of the monotonic clock. NOLINTNEXTLINE(cert-err34-c) */
	if (fscanf(file, "%*s %lld %lld", &seconds, &nanoseconds) != 2)
		seconds = 0;
	fclose(file);
	return seconds * NS_PER_S + nanoseconds;
}

int64_t clock_from_kernel(int64_t time)
{
	static int64_t offset = INT64_MIN;

	if (offset == INT64_MIN)
		offset = namespace_offset();
	return time + offset;
}

static void note_clock_function(void *found, const char *name, bool defined)
{
	*(bool *)found |= defined && !strcmp(name, "__vdso_clock_gettime");
}

/*
 * On 32-bit ARM, some firmware leaves the virtual counter different on each CPU. The kernel then
 * keeps time by the physical one, under the same name, and takes clock_gettime() out of the vDSO.
 */
static bool vdso_has_clock(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	bool found = false;

	if (fd < 0)
		return false;
	/* The image ends with its table of sections. */
	if (write(fd, image, image->e_shoff + image->e_shnum * sizeof(ElfW(Shdr))) > 0)
		elf_symbols_walk(fd, note_clock_function, &found);
	close(fd);
	return found;
}

bool clock_counter_is_steady(void)
{
	FILE *file = fopen(CLOCKSOURCE_PATH, "re");
	char name[64];
	bool steady;

	if (!file)
		return false;
	steady = fgets(name, sizeof(name), file) && !strcmp(name, COUNTER_CLOCKSOURCE "\n");
	fclose(file);
	return steady && counter_is_readable() && (!COUNTER_OPTIONAL || vdso_has_clock());
}

/*
 * Read the clock between two reads of the counter. An interrupt may come in between, so try a few
 * times and keep the try whose two counter values are closest.
 */
struct clock_sample clock_counter_sample(void)
{
	struct clock_sample best = { 0 };
	uint64_t best_width = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		uint64_t before, width;
		int64_t time;

		counter_fence();
		before = counter_read();
		time = clock_now();
		counter_fence();
		width = counter_read() - before;
		if (width < best_width) {
			best = (struct clock_sample){ (int64_t)(before + width / 2), time };
			best_width = width;
		}
	}
	return best;
}

void clock_map_add(struct clock_map *map, struct clock_sample sample)
{
	double slope = 0;

	if (map->count) {
		struct clock_piece *last = &map->pieces[map->count - 1];
		int64_t ticks = clock_piece_ticks(last, sample.ticks);

		if (!ticks)
			return;
		if (ticks > 0)
			last->slope = (double)(sample.time - last->start.time) / (double)ticks;
		else
			map->count = 0;
		slope = last->slope;
		map->recent = *last;
		map->recent_ticks = MAX(ticks, 0);
	}
	if (map->count == CLOCK_MAP_SAMPLES)
		memmove(map->pieces, map->pieces + 1, --map->count * sizeof(map->pieces[0]));
	map->pieces[map->count++] = (struct clock_piece){ sample, slope };
}

void clock_map_thin(struct clock_map *map, int64_t spacing)
{
	if (map->count > 2 &&
	    map->pieces[map->count - 1].start.time - map->pieces[map->count - 2].start.time <
		    spacing)
		map->count--;
}

bool clock_map_search(const struct clock_map *map, int64_t ticks, int64_t *time)
{
	const struct clock_piece *piece, *last;
	double offset;

	if (!map->count)
		return false;
	piece = last = &map->pieces[map->count - 1];
	while (piece > map->pieces && clock_piece_ticks(piece, ticks) < 0)
		piece--;
	offset = (double)clock_piece_ticks(piece, ticks) * piece->slope;
	if (offset < -AGE_LIMIT || (piece == last && offset > SKEW_LIMIT))
		return false;
	*time = piece->start.time + (piece == last && offset > 0 ? 0 : (int64_t)offset);
	return true;
}
