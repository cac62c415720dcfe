#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The build on other systems: with parts missing, with musl, and as Yocto and Buildroot drive it.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

unset O MAKEFLAGS
MULTIARCH=$(gcc -print-multiarch)

# build ARGUMENT...: in ./made.
build() {
	make -s -j"$(nproc)" -C "$ROOT" O="$PWD/made" "$@"
}

# hide HEADER: to a build with CPPFLAGS=-I$PWD/hidden, its package is not installed.
hide() {
	mkdir -p "$(dirname "hidden/$1")"
	echo '#error missing' >"hidden/$1"
}

test_what_cannot_be_built_is_left_out_with_a_line_each_until_it_is_installed() {
	local settings=(CPPFLAGS="-I$PWD/hidden" left-out print-FEATURES)

	hide microhttpd.h
	hide bpf/libbpf.h
	expect_status 0 build "${settings[@]}"
	expect_match out 'GSTREAMER=1 .*BPF=0 .*HTTP=0 .*CURSES=1'
	expect_match err '^Leaving out eBPF: .*libbpf-dev'
	expect_match err '^Leaving out --metrics-listen: .*libmicrohttpd-dev'
	expect_equal "$(wc -l <err)" 2

	rm hidden/microhttpd.h
	expect_status 0 build "${settings[@]}"
	expect_match out 'BPF=0 .*HTTP=1'
	expect_one_line eBPF
}

test_a_part_that_is_demanded_or_essential_is_an_error_and_one_that_is_declined_gets_no_line() {
	local others=(GSTREAMER=0 HTTP=0 CURSES=0)

	expect_status 2 build "${others[@]}" CLANG=no-such-clang BPF=1
	expect_one_line 'BPF=1 needs a clang'
	expect_status 0 build "${others[@]}" CLANG=no-such-clang BPF=0 left-out
	expect_equal "$(cat err)" ''
	hide zlib.h
	expect_status 2 build "${others[@]}" BPF=0 CPPFLAGS="-I$PWD/hidden" -j1
	expect_one_line 'stagetrace needs zlib'
}

test_libdir_may_be_relative_or_absolute_and_inside_the_prefix_or_not() {
	local prefix libdir place

	while read -r prefix libdir place; do
		rm -rf image
		make -s -C "$ROOT" O="$BUILD" DESTDIR="$PWD/image" PREFIX="$prefix" LIBDIR="$libdir" install
		expect_equal "$(find image -name 'libstagetrace*.so' ! -name '*preload*' -printf '%h\n' | uniq)" \
			"image$place"
		# shellcheck disable=SC2046 # a list of flags
		cc "$ROOT/examples/cameras.c" -pthread $(PKG_CONFIG_SYSROOT_DIR=$PWD/image \
			PKG_CONFIG_LIBDIR=image$place/pkgconfig pkg-config --cflags --libs stagetrace)
	done <<-END
		/usr lib64 /usr/lib64
		/usr /usr/lib64 /usr/lib64
		/opt/st /usr/lib64 /usr/lib64
	END
}

# The commands that a build would run, in ./commands. The sysroot holds only the ARM zlib and yajl.
plan_cross_build() {
	env "$@" make -n -C "$ROOT" O="$PWD/made" "${ARGUMENTS[@]}" PREFIX=/usr DESTDIR="$PWD/image" install |
		sed -E ':a; /\\$/{N; s/\\\n//; ba}' >all
	sed -E '/^(printf|mkdir)/d; / -c /{/main\.c|user\.bpf\.c/!d}; s/ [^ ]*\.o\b//g' all >commands
	expect_match commands "^aarch64-linux-gnu-gcc --sysroot=$SYSROOT .*-Wl,--hash-style=gnu -o $PWD/made/bin/stagetrace "
	expect_match commands '^their-objcopy '
	expect_match commands '&& their-ar '
	expect_match commands '^gcc .*-DFOR_THE_BUILD_MACHINE .*-c user/cli/main.c'
	expect_match commands "^tools/manual stagetrace.1 .* $PWD/made/native/bin/stagetrace"
	expect_no_match commands "^tools/manual .* $PWD/made/bin/stagetrace|-isystem /usr|libgststagetrace"
}

need_sysroot() {
	O=$BUILD "$ROOT/tools/cross" arm64 core-libraries
	SYSROOT=$PWD/sysroot
	mkdir sysroot
	cp -rs "${XDG_CACHE_HOME:-$HOME/.cache}"/stagetrace/libraries/arm64/* sysroot
	# The shared libraries are in other packages.
	find sysroot -name '*.so' -delete
	TOOLS=(CC="aarch64-linux-gnu-gcc --sysroot=$SYSROOT" AR=their-ar OBJCOPY=their-objcopy
		LDFLAGS='-Wl,--hash-style=gnu')
}

test_yoctos_tools_are_taken_from_the_environment_and_the_targets_command_is_never_run() {
	need_sysroot
	ARGUMENTS=(LIBDIR=/usr/lib64)
	plan_cross_build "${TOOLS[@]}" CROSS_COMPILE=aarch64-poky-linux- BUILD_CC=gcc \
		BUILD_CFLAGS=-DFOR_THE_BUILD_MACHINE prefix=/usr libdir=/usr/lib64
	expect_match commands "^clang .*-idirafter $SYSROOT/usr/include "
	expect_no_match commands '^clang .*-idirafter /usr/include'
}

test_buildroots_tools_are_taken_from_the_command_line_with_no_cross_compile() {
	need_sysroot
	ARGUMENTS=("${TOOLS[@]}" CC_FOR_BUILD=gcc CFLAGS_FOR_BUILD=-DFOR_THE_BUILD_MACHINE CFLAGS=-Os)
	plan_cross_build
}

# Debian's musl has no other headers or libraries, so it is lent those that do not depend on glibc.
need_musl() {
	local library

	MUSL=$BUILD/musl
	mkdir -p "$MUSL"/lent/{include,lib}
	ln -sf /usr/include/{linux,asm-generic,"$MULTIARCH"/asm,zlib.h,zconf.h,yajl,bpf,capstone,gelf.h,libelf.h,dwarf.h,elfutils} \
		/usr/include/{curses.h,ncurses_dll.h,unctrl.h,termcap.h,microhttpd.h} "$MUSL/lent/include"
	musl-gcc -fPIC -c "$HERE/musl/fortify.c"
	for library in libz.a libyajl_s.a; do
		cp "/usr/lib/$MULTIARCH/$library" "$MUSL/lent/lib"
		ar rs "$MUSL/lent/lib/$library" fortify.o
	done
}

test_with_musl_the_command_and_the_libraries_build_and_record_a_program() {
	need_musl
	make -s -j"$(nproc)" -C "$ROOT" O="$MUSL" CC=musl-gcc CPPFLAGS="-isystem $MUSL/lent/include" CFLAGS= \
		LDFLAGS="-L$MUSL/lent/lib" WERROR=1 >/dev/null
	readelf -l "$MUSL/bin/stagetrace" >headers
	expect_match headers ld-musl
	"$MUSL/bin/stagetrace" record -o run.stg --sample all -- "$MUSL/examples/cameras"
	"$MUSL/bin/stagetrace" report --format json run.stg >report.json
	expect_json report.json '.lost_events == 0 and stage("decode").completed == 360'
	stagetrace report --format json run.stg | diff - report.json
}

test_with_musl_the_parts_that_need_more_libraries_compile() {
	local flags sources

	need_musl
	cd "$ROOT"
	read -ra flags < <(make -s O="$BUILD" print-BASE_FLAGS print-GST_CFLAGS | tr '\n' ' ' |
		sed "s|-isystem /usr/include/$MULTIARCH | |"; echo)
	mapfile -t sources < <({ ls user/source/{bpf,elf,stacks}/*.c user/hooks/gst/*.c && grep -rl '^#if WITH_' user --include='*.c'; })
	printf '%s\n' "${sources[@]}" | xargs -P "$(nproc)" -n 16 musl-gcc -fsyntax-only -Wall -Werror "${flags[@]}" \
		-isystem "$MUSL/lent/include"
}

only_for_release test_with_musl_the_command_and_the_libraries_build_and_record_a_program
tap_main "$@"
