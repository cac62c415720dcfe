#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A program does the same with the hooks recording its waits as it does without them.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

PROGRAMS=$(mktemp -d)
trap 'rm -rf "$PROGRAMS"' EXIT
# The library's sources, since the built one may need a sanitizer.
cc -O2 -D_GNU_SOURCE -I"$ROOT/include" -I"$ROOT/user" -o "$PROGRAMS/side_effects" "$HERE/side_effects.c" \
	"$ROOT"/user/sdk/{contact,meter,pmu,region,registry,writer}.c -pthread -ldl

# is_unchanged COMMAND...
is_unchanged() {
	timeout 20 "$@" >alone
	[[ -s alone ]] || fail "$* printed nothing"
	expect_status 0 timeout 20 stagetrace record -o run.stg -- "$@"
	diff alone out
	stagetrace export run.stg -o trace.json 2>/dev/null
	expect_match trace.json '"waited for'
}

test_results_errno_and_dlerror_are_those_of_the_call() {
	is_unchanged "$PROGRAMS/side_effects" results
}

test_a_thread_is_cancelled_where_it_would_have_been_and_nowhere_else() {
	is_unchanged "$PROGRAMS/side_effects" cancel
}

test_a_signal_handler_may_wait_and_wake_inside_a_hook() {
	is_unchanged "$PROGRAMS/side_effects" signals
}

test_a_longjmp_may_leave_a_hook() {
	is_unchanged "$PROGRAMS/side_effects" jumps
}

test_coroutines_may_switch_inside_hooks() {
	is_unchanged "$PROGRAMS/side_effects" coroutines
}

test_a_program_may_fork_among_busy_threads_and_in_a_signal_handler() {
	is_unchanged "$PROGRAMS/side_effects" forks
}

test_a_program_of_an_old_c_library_keeps_its_version_of_a_function() {
	is_unchanged "$PROGRAMS/side_effects" versions
}

test_an_exception_passes_through_a_hook() {
	c++ -fnon-call-exceptions -x c++ -o thrower - <<-'END'
		#include <csignal>
		#include <cstdio>
		#include <unistd.h>
		int main() {
			signal(SIGALRM, [](int) { throw 7; });
			usleep(100000);
			ualarm(2000, 0);
			try { sleep(10); } catch (int value) { printf("caught %d\n", value); }
			return usleep(100000);
		}
	END
	STAGETRACE_WAITS=1 is_unchanged ./thrower
}

test_a_detached_thread_may_free_its_own_handle_before_it_is_known_to_have_started() {
	# This comes behind the hook, and returns only once the thread has run.
	cc -x c -shared -fPIC -o late.so - -ldl <<-'END'
		#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <sys/mman.h>
		#include <unistd.h>
		int pthread_create(void *thread, void *attributes, void *run, void *argument) {
			__typeof__(&pthread_create) real = dlsym(RTLD_NEXT, "pthread_create");
			int result = real(thread, attributes, run, argument);
			while (!result && !msync(thread, 1, MS_ASYNC))
				usleep(1000);
			return result;
		}
	END
	cc -x c -o starter - -x none "$PWD/late.so" -pthread <<-'END'
		#include <pthread.h>
		#include <stdio.h>
		#include <sys/mman.h>
		#include <unistd.h>
		static void *run(void *job) { munmap(job, 1); return NULL; }
		int main(void) {
			pthread_t *job = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			pthread_attr_t detached;
			pthread_attr_init(&detached);
			pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
			return printf("started: %d\n", pthread_create(job, &detached, run, job)) < 0 || usleep(200000);
		}
	END
	STAGETRACE_WAITS=1 is_unchanged ./starter
}

test_an_allocator_may_call_hooks_before_their_library_is_set_up() {
	cc -x c -o allocator - <<-'END'
		#include <pthread.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		void *malloc(size_t size) {
			static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
			static _Alignas(16) char heap[1 << 20], *next = heap;
			pthread_mutex_lock(&lock);
			syscall(SYS_getpid);
			char *block = next;
			next += (size + 15) & ~15;
			pthread_mutex_unlock(&lock);
			return block;
		}
		void *calloc(size_t count, size_t size) { return malloc(count * size); }
		void free(void *block) {}
		static void *early;
		static void allocate(void) { early = malloc(1); }
		__attribute__((section(".preinit_array"), used)) static void (*first)(void) = allocate;
		int main(void) { return printf("allocated: %d\n", !!early) < 0 || usleep(200000); }
	END
	STAGETRACE_WAITS=1 is_unchanged ./allocator
}

tap_main "$@"
