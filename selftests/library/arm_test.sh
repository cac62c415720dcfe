#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library and its reader on ARM, under qemu-user. Emulation shows the layout and the counter,
# but not a real board's memory ordering.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/scenario.sh"

# cross TRIPLE EMULATOR SOURCE...: leaves ./a.out, with the library in it.
cross() {
	type "$1-gcc" "$2" >/dev/null || skip "needs $1-gcc and $2"
	"$1-gcc" -static -O2 -Wall -Werror -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I"$ROOT/include" \
		-I"$ROOT/user" -isystem "$("$ROOT/tools/kselftest")" "$ROOT"/user/sdk/*.c "${@:3}" -pthread
}

expect_arm_works() {
	cross "$1" "$2" "$HERE/scenario.c"
	expect_status 0 stagetrace record -o run.stg -- "$2" a.out forks 20
	report
	expect_frames 201

	cross "$1" "$2" "${@:3}" "$ROOT"/selftests/record/memory_test.c "$ROOT"/user/{source/memory,source/process,model}/*.c \
		"$ROOT"/user/base/{array,elf_symbols,error,helper_thread,pattern,perf_ring,proc,proc_memory,table,text}.c
	STAGETRACE_CLOCK=counter "$2" a.out
}

test_arm64_records_by_its_counter_and_shares_the_layout() {
	expect_arm_works aarch64-linux-gnu qemu-aarch64
}

test_32_bit_arm_records_with_and_without_a_counter_and_shares_the_layout() {
	expect_arm_works arm-linux-gnueabihf qemu-arm -Wl,--wrap=getauxval "$HERE/emulation/arm_counter.c"
	EMULATE_COUNTER=1 STAGETRACE_CLOCK=counter qemu-arm a.out
}

tap_main "$@"
