#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The project as a newcomer meets it: the demo, the man pages, and the shape of the tree.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

test_the_demo_finds_the_slow_camera() {
	O=$BUILD "$ROOT/tools/demo" >out
	expect_match out '^Bottleneck: detect_yard'
	stagetrace report --format json "$(sed -n 's/^The dump: *//p' out)" >report.json
	expect_json report.json 'stage("decode_door").completed == 150 and stage("queue_yard").dropped > 0'
	expect_json "$BUILD/demo/run.json" '.traceEvents | length > 1000'
}

# functions_of HEADER: the functions that it declares.
functions_of() {
	grep -oP '^((?!static)[a-z].*?\b)??\Kstagetrace_\w+(?=\()' "$ROOT/include/$1" | sort
}

test_each_library_exports_what_its_header_declares_with_a_version_and_a_man_page() {
	local library name

	make -s -C "$ROOT" O="$BUILD" PREFIX="$PWD" install >/dev/null
	for library in stagetrace stagetrace-reader; do
		functions_of "${library/-/_}.h" >declared
		nm -D --defined-only "lib/lib$library.so" | awk '$2 == "T" { print $3 }' | sort >exported
		sed -n 's/@@STAGETRACE_.*//p' exported | sort | diff - declared
		expect_equal "$(wc -l <exported)" "$(wc -l <declared)"
		MANWIDTH=200 expect_status 0 man --warnings -M share/man "lib$library"
		expect_equal "$(cat err)" ''
		while read -r name; do
			expect_match out "[ *]$name\(.*[,;]$"
			cmp "share/man/man3/$name.3" "share/man/man3/lib$library.3"
		done <declared
	done
}

test_the_configs_man_page_has_each_option_that_a_config_takes() {
	MANWIDTH=200 expect_status 0 man --warnings -l "$BUILD/share/man/man5/stagetrace-config.5"
	expect_equal "$(cat err)" ''
	diff <(sed -n '/^KEYS/,/^EXAMPLE/s/^ \{7\}"\([a-z0-9-]*\)":.*/\1/p' out) \
		<(stagetrace top --help | grep -oP '^ {2,6}(-., )?--\K[a-z0-9-]+' | grep -Evx 'help|config|print-config')
	sed -n '/^EXAMPLE/,/^ *}/p' out | tail -n +2 >example.json
	stagetrace record --config example.json --print-config
}

# may_include LAYER OTHER...
may_include() {
	local allowed

	allowed=$(IFS='|' && echo "$*|uapi")
	! grep -rnE '^#include "[a-z]+/' "$ROOT/user/$1" | grep -vE "#include \"($allowed)/" ||
		fail "user/$1 may include only: ${*:2}"
}

test_includes_point_down_the_layers() {
	may_include base
	may_include model base sdk
	may_include sdk
	may_include hooks base sdk
	may_include interpret base model
	may_include source base model sdk interpret
	may_include store base model
	may_include lineage base model
	may_include profile base model lineage
	may_include analysis base model lineage profile
	may_include formats base model lineage profile analysis store
	may_include record base model lineage source interpret store profile analysis formats
	may_include reader base model lineage source interpret store profile analysis formats record
}

# A file and its header count as one.
test_includes_form_no_circle() {
	cd "$ROOT"
	grep -roP --include='*.[ch]' '^#include ("|<(?=uapi/))\K[^">]+(?=\.h[">])' user kmod bpf include | awk -F : '{
		sub(/\.[ch]$/, "", $1)
		directory = $1
		sub(/[^\/]*$/, "", directory)
		print $1, ($2 ~ /^uapi\// ? "include/" : $2 ~ /\// ? "user/" : directory) $2
	}' | tsort >/dev/null
}

test_every_source_file_names_its_licence() {
	cd "$ROOT"
	expect_equal "$(grep -rL --include='*.[ch]' --include='*.sh' --include='*.mk' --include='*.js' \
		--exclude='*.mod.c' SPDX-License-Identifier bpf dist examples include kmod selftests tools user)" ""
}

# anchors PAGE: a heading's anchor is its words in lower case, joined by hyphens.
anchors() {
	# shellcheck disable=SC2016 # no expression
	sed -nE '/^`{3}/,/^`{3}/d; s/^#+ //p' "$1" | sed -E 's/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/'
}

test_links_in_the_docs_lead_somewhere() {
	local page file anchor target

	for page in "$ROOT"/{README,CHANGELOG}.md "$ROOT"/docs/{,reference/}*.md; do
		while IFS='#' read -r file anchor; do
			target=${page%/*}/${file:-${page##*/}}
			[[ -e $target ]] || fail "$page links to $file"
			[[ ! $anchor ]] || grep -qxF -- "$anchor" <<<"$(anchors "$target")" ||
				fail "$page links to $file#$anchor"
		done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
	done
}

tap_main "$@"
