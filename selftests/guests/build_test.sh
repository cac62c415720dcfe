#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Building the modules, in the ways that users do.
. "$(dirname "$0")/../tap.sh"
. "$ROOT/tools/guests/guests.sh"

use_kernel() {
	"$ROOT/tools/guests/fetch" "$1"
	guest_describe "$1"
	kbuild=(make -s -j"$(nproc)" -C "$kernel/build" M="$PWD" ARCH="$arch" CROSS_COMPILE="$triplet-")
}

test_plain_kbuild_makes_the_modules_and_sparse_is_silent() {
	use_kernel arm64
	cp -r "$ROOT"/{Kbuild,include,kmod} .
	find . -name '*.o' -delete
	"${kbuild[@]}" C=1 W=1 modules >log 2>&1 || fail "$(cat log)"
	ls stagetrace.ko stagetrace_sim.ko stagetrace_edu.ko
	expect_no_match log '(kmod/[a-z]+|stagetrace)\.[ch]:.*(warning|error)'
}

test_a_driver_built_with_the_stubs_needs_no_symbol_of_ours() {
	use_kernel arm64
	cp "$ROOT/kmod/edu.c" .
	printf 'obj-m := edu.o\nccflags-y := -I%s/include -DSTAGETRACE_DISABLE -Werror\n' "$ROOT" >Kbuild
	"${kbuild[@]}" modules
	"$triplet-nm" edu.ko >symbols
	expect_match symbols edu_interrupt
	expect_no_match symbols stagetrace
}

# RHEL 9.5 calls itself 5.14, and has the read-only vm_flags of 6.3.
test_the_module_builds_for_a_kernel_whose_version_hides_its_backports() {
	use_kernel x86_64-6.12
	cp -r "$ROOT"/{Kbuild,include,kmod} .
	find . -name '*.o' -delete
	mkdir -p disguise/linux
	sed "s/LINUX_VERSION_CODE .*/LINUX_VERSION_CODE $((5 << 16 | 14 << 8))/" \
		"$kernel/build/include/generated/uapi/linux/version.h" >disguise/linux/version.h
	"${kbuild[@]}" NOSTDINC_FLAGS="-nostdinc -I$PWD/disguise" kmod/session.o
}

test_missing_headers_get_one_line_that_says_what_to_do() {
	expect_status 2 make -s -C "$ROOT" O="$PWD/build" modules KDIR="$PWD/nothing"
	expect_match err 'no kernel headers in .*/nothing: install them, or set KDIR'
}

tap_main "$@"
