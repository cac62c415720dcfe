#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The reader library as a user installs and links it.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

test_the_documented_example_builds_as_c_and_cxx_and_links_either_way() {
	local program

	[[ -z ${SANITIZED:-} ]] || skip 'a sanitized library needs a sanitized program'
	make -s -C "$ROOT" O="$BUILD" PREFIX="$PWD/prefix" install-reader >/dev/null
	export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig
	# shellcheck disable=SC2016 # no expression
	sed -n '/^```c$/,/^```$/{/^```$/q; /^```/!p}' "$ROOT/docs/reference/reader-library.md" >example.c
	# A program may have a function with the name of one of ours.
	echo 'void table_put(void) {}' >>example.c
	# shellcheck disable=SC2046 # lists of flags
	{
		cc -std=c99 -Wall -Werror -o shared example.c $(pkg-config --cflags --libs stagetrace-reader)
		c++ -std=c++11 -Wall -Werror -o cxx -x c++ example.c $(pkg-config --cflags --libs stagetrace-reader)
	}
	cc -o static -Iprefix/include example.c prefix/lib/libstagetrace-reader.a -lyajl -lz -lm -pthread
	shop_dump 12 >shop.stg
	for program in shared cxx static; do
		expect_equal "$(./$program shop.stg | xargs)" \
			'decode 200 frames, p99 5 ms detect 200 frames, p99 10 ms encode 200 frames, p99 20 ms'
	done
}

test_it_exports_only_its_interface_and_the_producers_library_needs_none_of_it() {
	expect_equal "$(nm -D --defined-only "$BUILD/lib/libstagetrace-reader.so" |
		grep -Ev ' (stagetrace_(trace|live|profile)_|STAGETRACE_READER)')" ''
	readelf -d "$BUILD/lib/libstagetrace.so" >out
	expect_no_match out 'NEEDED.*(yajl|libz|reader)'
}

tap_main "$@"
