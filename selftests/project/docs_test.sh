#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The commands and examples of the README and the docs, taken from the pages themselves.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=project.sh
. "$HERE/project.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

shopt -s extglob

# Every other command of a block is run here.
readonly NOT_HERE=(
	"$NEEDS_MODULE|$NEEDS_TRACEPOINTS"   # guests/docs_test.sh
	'^make modules|^tools/static'        # every guest; guests/static_test.sh
	'^tools/archive'                     # guests/archive_test.sh
	'^tools/(demo|deb)\b|apt install'    # project_test.sh; package_test.sh
	'^tools/(test|bench|fuzz|faults)'    # this run, or longer ones
	'^tools/guests/'                     # likewise
	'systemctl|sudoedit'                 # they take a booted system, or a person
	'^stagetrace .*\[OPTIONS\]'          # a synopsis
)

# What PyTorch writes for two iterations.
training_trace() {
	jq -n '{ traceEvents: [{ ph: "M", name: "process_name", pid: 1, args: { name: "python3" } },
		(range(2) as $step | [["ProfilerStep#\($step)", 0, 900], ["aten::linear", 100, 200],
		["autograd::engine::evaluate_function", 400, 300]][] |
		{ ph: "X", pid: 1, tid: 1, name: .[0], ts: (1000 * $step + .[1]), dur: .[2] })] }'
}

test_every_command_runs_for_an_ordinary_user_with_sudo() {
	local block

	need_sandbox
	split_docs
	mkdir -p scripts checkout/build
	for block in blocks/*; do
		commands_of "$block" | { grep -Ev -- "$(IFS='|' && echo "${NOT_HERE[*]}")" || true; } >script
		[[ ! -s script ]] || mv script "scripts/${block#*/}"
	done
	grep -q '^stagetrace report' scripts/README.md*
	tar -c -C "$ROOT" --exclude=./build --exclude-vcs . | tar -x -C checkout
	cp -a "$BUILD"/{bin,bpf,core.a,examples,lib,reader.o,settings,share,user} checkout/build
	shop_dump 80 >shop.stg
	training_trace >training.json
	chmod -R a+rX .
	"$SANDBOX" checkout/selftests/project/follow_docs scripts/*
}

test_every_option_that_the_docs_give_to_a_command_is_one_of_its_own() {
	local words word command count=0

	# shellcheck disable=SC2016 # no expression
	cat "$ROOT"/README.md "$ROOT"/docs/{,reference/}*.md | grep -oP '`(sudo )?\Kstagetrace [a-z]+ [^`]*' >lines
	documented '^stagetrace [a-z]' >>lines
	while read -ra words; do
		command=("${words[@]:0:2}")
		[[ ${words[2]-} != @(list|read|measure) ]] || command+=("${words[2]}")
		"${command[@]}" --help >usage || fail "no such command: ${words[*]}"
		for word in "${words[@]}"; do
			[[ $word != @(--|\||\#|\&\&) ]] || break
			[[ $word =~ ^--[a-z0-9-]+ ]] || continue
			grep -Eq -- "^ +(-., )?${BASH_REMATCH[0]}( |$)" usage || fail "no $word in: ${words[*]}"
			count=$((count + 1))
		done
	done <lines
	((count > 20))
}

# A fragment becomes the body of a function, which is given the names that the fragments leave open.
complete_example() {
	if grep -q '^int main' "$1"; then
		cat "$1"
		return
	fi
	printf '#include <%s>\n' inttypes.h stdio.h stagetrace.h stagetrace_reader.h
	cat <<-END
		#define run_model(...) ((void)0)
		int64_t pts;
		struct stagetrace_trace *trace;
		struct stagetrace_profile *profile;
		int main(void) {
		$(grep -v '^#include' "$1")
		}
	END
}

test_every_c_example_builds_against_an_install_as_c_and_as_cxx() {
	local block flags count=0

	split_docs
	make -s -C "$ROOT" O="$BUILD" PREFIX="$PWD/prefix" install >/dev/null
	read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs stagetrace stagetrace-reader)
	for block in blocks/*.c; do
		[[ $block != */@(drivers|architecture).md:* ]] || continue
		complete_example "$block" >example.c
		echo "$block"
		cc -std=c99 -Wall -Werror example.c "${flags[@]}"
		c++ -std=c++11 -Wall -Werror -x c++ example.c "${flags[@]}"
		count=$((count + 1))
	done
	((count >= 3))
}

# These pages quote code that the build compiles.
test_every_line_of_a_quoted_example_is_in_the_tree() {
	local line

	split_docs
	find "$ROOT"/{kmod,user} -name '*.[ch]' -exec cat {} + | tr -d ' \t\n' >code
	while read -r line; do
		grep -qF -- "${line//[[:blank:]]/}" code || fail "nowhere in the code: $line"
	done < <(cat blocks/drivers.md:*.c && find blocks -name 'architecture.md:*.c' -exec cat {} +)
}

test_the_cmake_example_builds_with_each_target_from_an_install_that_was_moved() {
	split_docs
	make -s -C "$ROOT" O="$BUILD" PREFIX=/elsewhere LIBDIR="lib/$(cc -print-multiarch)" DESTDIR="$PWD/sysroot" \
		install >/dev/null
	cp blocks/installing.md:*.cmake CMakeLists.txt
	cp "$ROOT/examples/cameras.c" app.c
	cp "$(grep -l '^int main' blocks/reader-library.md:*.c)" read.c
	printf 'add_executable(%s %s)\ntarget_link_libraries(%s stagetrace::%s)\n' \
		static app.c static static reader read.c reader reader \
		reader_static read.c reader_static reader_static >>CMakeLists.txt
	cmake -B made -DCMAKE_PREFIX_PATH="$PWD/sysroot/elsewhere" . && cmake --build made
	expect_equal "$(readelf -d made/{app,static,reader,reader_static} | grep -o '\[libstagetrace.*\]' | xargs)" \
		'[libstagetrace.so.0] [libstagetrace-reader.so.0]'
	shop_dump 2 >shop.stg
	made/reader_static shop.stg >out
	expect_match out '^detect 40 frames'

	sed -i 's/stagetrace 0\.[0-9]*/stagetrace 0.99/' CMakeLists.txt
	expect_status 1 cmake -B made .
	expect_match err 'requested version "0.99"'
}

test_every_config_example_is_accepted() {
	local block count=0

	split_docs
	for block in blocks/{recording,production}.md:*.@(none|json); do
		[[ -f $block && $(head -n 1 "$block") == '{' ]] || continue
		stagetrace record --config "$block" --print-config
		count=$((count + 1))
	done
	((count))
}

tap_main "$@"
