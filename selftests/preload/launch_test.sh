#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The preloaded library gets into every child that can load it, and no child notices.
# shellcheck disable=SC2016 # the children expand their own variables
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

LIBRARY=$(realpath "$BUILD/lib/stagetrace/libstagetrace-preload.so.0")
WAYS=(execv execve execvp execvpe execl execlp execle fexecve posix_spawn posix_spawnp system vfork)

# make_printenv NAME COMPILER...: a program that prints the variable that it is given, or "unset".
make_printenv() {
	"${@:2}" -x c -o "$1" - <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		int main(int argc, char **argv) { return puts(getenv(argv[1]) ?: "unset") < 0; }
	END
}

make_launcher() {
	cc -D_GNU_SOURCE "$@" -o launcher "$HERE/launcher.c"
}

# quietly_prints TEXT COMMAND...
quietly_prints() {
	expect_status 0 "${@:2}"
	expect_equal "$(cat out)" "$1"
	expect_equal "$(cat err)" ""
}

test_run_becomes_the_command_and_keeps_its_status() {
	stagetrace run -- sh -c 'echo $$' >pid &
	wait $!
	expect_equal "$(cat pid)" $!
	expect_status 7 stagetrace run -- sh -c 'exit 7'
	expect_status 1 stagetrace run -- ./missing
	expect_one_line "cannot run './missing': not found"
	expect_status 2 stagetrace run
}

test_record_preloads_unless_told_not_to() {
	expect_status 0 stagetrace record -o a.stg -- printenv LD_PRELOAD
	expect_equal "$(cat out)" "$LIBRARY"
	expect_status 1 stagetrace record -o b.stg --no-preload -- printenv LD_PRELOAD
}

test_a_child_with_nothing_to_report_gets_no_memory_and_no_descriptor() {
	local script='cat /proc/$$/maps; ls -l /proc/$$/fd'

	expect_status 0 stagetrace record -o run.stg -- timeout 20 sh -c "sleep 0.01 | cat; $script"
	expect_match out libstagetrace-preload
	expect_no_match out memfd
}

test_every_way_of_starting_a_child_passes_the_library_on() {
	make_launcher
	make_printenv native cc
	for way in "${WAYS[@]}"; do
		quietly_prints "$LIBRARY" stagetrace run -- ./launcher "$way" ./native LD_PRELOAD
	done
	expect_status 1 stagetrace run -- ./launcher execvp missing argument
	expect_one_line 'execvp: No such file or directory'
}

test_a_child_of_another_architecture_runs_without_it_and_without_a_message() {
	local root=/usr/i686-linux-gnu

	[[ $(uname -m) == x86_64 && -d $root ]] || skip "needs x86-64 and libc6-dev-i386-cross"
	make_launcher
	make_printenv foreign i686-linux-gnu-gcc "-Wl,-rpath=$root/lib,-I$root/lib/ld-linux.so.2"
	./foreign HOME >/dev/null || skip "this kernel runs no 32-bit programs"
	quietly_prints unset stagetrace run -- ./foreign LD_PRELOAD
	for way in "${WAYS[@]}"; do
		quietly_prints unset stagetrace run -- ./launcher "$way" ./foreign LD_PRELOAD
	done
	printf '#! %s LD_PRELOAD\n' "$PWD/foreign" >script
	chmod +x script
	quietly_prints unset stagetrace run -- env ./script
}

test_a_program_under_qemu_runs_without_a_message() {
	command -v qemu-arm arm-linux-gnueabihf-gcc >/dev/null || skip "needs qemu-user and gcc for ARM"
	make_printenv foreign arm-linux-gnueabihf-gcc
	quietly_prints unset stagetrace run -- qemu-arm -L /usr/arm-linux-gnueabihf foreign LD_PRELOAD
}

test_a_child_with_a_loader_of_its_own_keeps_only_the_users_libraries() {
	cp "$(ldd /bin/sh | grep -o '/[^ ]*/ld-[^ ]*')" loader
	make_printenv bundled cc "-Wl,-I$PWD/loader"
	quietly_prints libm.so.6 stagetrace run -- \
		sh -c 'LD_PRELOAD=libm.so.6:$LD_PRELOAD ./bundled LD_PRELOAD'
}

test_the_users_own_library_stays_in_front_and_works() {
	cc -shared -fPIC -x c -o own.so - <<<'int sleep(int s) { return 42; }'
	cc -x c -o sleeper - <<<'int sleep(int); int main(void) { return sleep(0); }'
	expect_status 42 stagetrace run -- env "LD_PRELOAD=$PWD/own.so:$LIBRARY" ./sleeper
	# The sanitized command would refuse to start after that library.
	export ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/own.so
	expect_status 42 stagetrace run -- ./sleeper
	quietly_prints "$PWD/own.so:$LIBRARY" stagetrace run -- stagetrace run -- printenv LD_PRELOAD
}

test_a_program_built_with_asan_starts_whatever_its_options() {
	make_printenv checked cc -fsanitize=address
	quietly_prints "$LIBRARY" stagetrace run -- ./checked LD_PRELOAD
	quietly_prints verify_asan_link_order=0:detect_leaks=0 stagetrace run -- \
		sh -c 'ASAN_OPTIONS=detect_leaks=0 ./checked ASAN_OPTIONS'
}

test_a_static_program_runs_and_its_children_get_the_library() {
	make_launcher -static
	quietly_prints "$LIBRARY" stagetrace run -- ./launcher execvp printenv LD_PRELOAD
}

test_a_setuid_program_runs_without_a_message() {
	((EUID == 0)) || skip "needs root"
	make_printenv privileged cc
	chown nobody privileged
	chmod u+s privileged
	findmnt -no OPTIONS -T . | grep -qv nosuid || skip "this file system ignores setuid"
	quietly_prints unset stagetrace run -- ./privileged LD_PRELOAD
}

test_a_user_who_cannot_read_the_library_runs_without_it() {
	((EUID == 0)) || skip "needs root"
	mkdir -m 700 private
	cp --parents -t private "$LIBRARY" "$(realpath "$BUILD/bin/stagetrace")"
	quietly_prints "" "private$(realpath "$BUILD")/bin/stagetrace" run -- \
		setpriv --reuid nobody true
}

test_an_install_with_a_space_in_its_path_preloads_through_a_link() {
	install -D -t 'my tools/bin' "$BUILD/bin/stagetrace"
	install -D -t 'my tools/lib/stagetrace' "$LIBRARY"
	mkdir -m 700 runtime
	XDG_RUNTIME_DIR=$PWD/runtime expect_status 0 'my tools/bin/stagetrace' run -- cat /proc/self/maps
	expect_match out 'my tools/lib/stagetrace/libstagetrace-preload.so.0'
	expect_equal "$(cat err)" ""
}

tap_main "$@"
