# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The instructions that an event executes on ARM, counted under qemu-user, with the caller's loop.
. "$(dirname "$0")/lib.sh"

REPEATS=1
export STAGETRACE_CLOCK=counter EMULATE_COUNTER=1

# executed EMULATOR MODE FRAMES: an emulated read of the counter is one instruction, as it is on a board.
executed() {
	"$1" -singlestep -d nochain,exec ./a.out "${@:2}" 2>&1 | grep '^Trace' | grep -cvE ' (counter_emulate|__default_rt_sa_restorer)$'
}

# The difference between two runs leaves out the start and the end.
each_event() {
	"$1" ./a.out "$2" 9000 check
	jq -n "($(executed "$@" 9000) - $(executed "$@" 1000)) / 16000"
}

for target in aarch64-linux-gnu:qemu-aarch64:arm64:45 arm-linux-gnueabihf:qemu-arm:'32-bit ARM':90; do
	IFS=: read -r triple emulator name most <<<"$target"
	if ! type "$triple-gcc" "$emulator" &>/dev/null; then
		skip "$name" "needs $triple-gcc and $emulator"
		continue
	fi
	counter=()
	[[ $triple != arm-* ]] || counter=("$ROOT/selftests/library/emulation/arm_counter.c" '-Wl,--wrap=getauxval')
	"$triple-gcc" -static -O2 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
		-I"$ROOT/include" -I"$ROOT/user" \
		"$ROOT"/tools/benchmarks/instructions.c "$ROOT"/user/{sdk,source/memory,source/process,model}/*.c \
		"$ROOT"/user/base/{array,elf_symbols,error,helper_thread,pattern,perf_ring,proc,proc_memory,table,text}.c -pthread "${counter[@]}"
	measure "$name, begin then end" insns "<=$most" "each_event $emulator pairs"
	measure "$name, in a queue" insns - "each_event $emulator apart"
	((!${#counter[@]})) || measure "$name, without a counter" insns - "STAGETRACE_CLOCK=monotonic each_event $emulator pairs"
	measure "$name, with no recorder" insns - "each_event $emulator off"
done
