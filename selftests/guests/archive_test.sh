#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What tools/archive packs: on ARM boards with glibc 2.31, no root and no eBPF, and on this machine.
. "$(dirname "$0")/../tap.sh"
. "$ROOT/tools/architectures.sh"

# unpack_archive ARCH: leaves stagetrace.tar.gz, and what it holds in ./unpacked.
unpack_archive() {
	cp "$(O=$BUILD "$ROOT/tools/archive" "$1")" stagetrace.tar.gz
	mkdir unpacked
	tar -xzf stagetrace.tar.gz -C unpacked --strip-components=1
}

# needs FILE...: they and all the libraries that they load, from $sysroot, go into ./board.
needs() {
	local file library

	for file; do
		[[ ! -e board/$file ]] || continue
		install -D "$sysroot/$file" "board/$file"
		for library in $(readelf -d "$sysroot/$file" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
			needs "$(cd "$sysroot" && find {,usr/}lib/"$triplet" -maxdepth 1 -name "$library")"
		done
	done
}

make_board() {
	local sysroot

	sysroot=$("$ROOT/tools/sysroot" "$1")
	needs usr/bin/gst-launch-1.0 "usr/lib/$triplet"/gstreamer-1.0/libgst{coreelements,videotestsrc,videoconvert}.so \
		"lib/$triplet"/{libdl.so.2,libgcc_s.so.1} "$(cd "$sysroot" && echo lib*/ld-linux*)"
	"$triplet-gcc" --sysroot="$sysroot" -B"$sysroot/usr/lib/$triplet" -o board/usr/bin/app \
		-Wl,-rpath-link,"$sysroot/lib/$triplet" "$ROOT/examples/cameras.c" \
		-Iunpacked/include -Lunpacked/lib -lstagetrace -pthread
	cp stagetrace.tar.gz "$HERE/archive_steps.sh" board
}

expect_traced() {
	expect_json gst.json '.lost_events == 0 and stage("slow").completed == 20 and stage("slow").minimum_latency >= 50'
	expect_json app.json '.lost_events == 0 and stage("decode").completed == 360'
	expect_no_match gst.err 'preload|ld\.so'
	expect_match gst.loaded 'calling init: .*/lib/stagetrace/libstagetrace-preload\.so'
}

expect_works_on_a_board() {
	architecture "$1"
	unpack_archive "$1"
	make_board "$1"
	TREE=$PWD/board CHECKS='' "$ROOT/tools/guests/run" "$1" "$HERE/archive.sh" "$PWD" || fail "$(tail ./*.err)"
	expect_json doctor.json '.checks | INDEX(.name) | .gstreamer.supported and (.bpf.supported | not)'
	expect_traced
}

test_on_arm64_a_user_with_no_rights_traces_gstreamer_and_a_program() {
	expect_works_on_a_board arm64
}

test_on_32_bit_arm_a_user_with_no_rights_traces_gstreamer_and_a_program() {
	expect_works_on_a_board arm
}

test_on_a_later_glibc_it_traces_and_pkg_config_finds_the_library_wherever_it_was_unpacked() {
	unpack_archive "$(uname -m | sed s/aarch64/arm64/)"
	# shellcheck disable=SC2046 # a list of flags
	cc -o app "$ROOT/examples/cameras.c" -pthread \
		$(PKG_CONFIG_PATH=$PWD/unpacked/lib/pkgconfig pkg-config --cflags --libs stagetrace)
	env -i PATH="$PWD/unpacked/bin:$PWD:/usr/bin:/bin" HOME="$PWD" sh -e "$HERE/archive_steps.sh"
	expect_traced
}

# Debian 11's glibc stands in for a board that is too old, and this machine's library for the archive's.
test_where_glibc_is_too_old_for_the_preloaded_library_the_program_runs_without_it() {
	local arch

	((EUID == 0)) || skip 'needs root, for chroot'
	arch=$(uname -m | sed s/aarch64/arm64/)
	architecture "$arch"
	unpack_archive "$arch"
	make_board "$arch"
	cp -r unpacked board/opt
	cp "$BUILD/lib/stagetrace/libstagetrace-preload.so.0" board/opt/lib/stagetrace
	mkdir board/{dev,proc}
	unshare --mount sh -ec 'mount --rbind /proc board/proc && mount --rbind /dev board/dev &&
		LD_LIBRARY_PATH=/opt/lib chroot board /opt/bin/stagetrace record -o /app.stg -- /usr/bin/app' 2>err
	expect_match err 'without the preloaded library.*glibc'
	stagetrace report --format json board/app.stg >app.json
	expect_json app.json 'stage("decode").completed == 360'
}

only_for_release test_on_32_bit_arm_a_user_with_no_rights_traces_gstreamer_and_a_program \
	test_on_a_later_glibc_it_traces_and_pkg_config_finds_the_library_wherever_it_was_unpacked \
	test_where_glibc_is_too_old_for_the_preloaded_library_the_program_runs_without_it
tap_main "$@"
