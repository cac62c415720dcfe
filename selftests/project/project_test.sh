#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The project as a newcomer meets it: the demo, an install, and the shape of the tree.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

test_the_demo_finds_the_slow_camera() {
	O=$BUILD "$ROOT/tools/demo" >out
	expect_match out '^Bottleneck: detect_yard'
	stagetrace report --format json "$(sed -n 's/^The dump: *//p' out)" >report.json
	expect_json report.json 'stage("decode_door").completed == 120 and stage("queue_yard").dropped > 0'
	expect_json "$BUILD/demo/run.json" '.traceEvents | length > 1000'
}

test_an_install_works_under_any_prefix_with_no_variable_set() {
	local prefix=$PWD/some-prefix user=()

	make -s -C "$ROOT" O="$BUILD" PREFIX="$prefix" DESTDIR="$PWD/staged" install >/dev/null
	mv "staged$prefix" "$prefix"
	# shellcheck disable=SC2046 # a list of flags
	cc -o cameras "$ROOT/examples/cameras.c" \
		$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs stagetrace) -pthread
	if ((EUID == 0)); then
		chmod 777 . ..
		user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	fi
	user+=(env -i HOME="$PWD" PATH=/usr/bin:/bin "$prefix/bin/stagetrace")

	"${user[@]}" record -o gst.stg -- gst-launch-1.0 -q fakesrc num-buffers=10 ! fakesink
	"${user[@]}" report --format json gst.stg >report.json
	expect_json report.json 'overall.completed == 10'
	"${user[@]}" record -o library.stg --duration 500ms -- timeout 1 ./cameras || true
	"${user[@]}" report --format json library.stg >report.json
	expect_json report.json 'overall.completed > 0'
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
	may_include gst sdk
	may_include source base model sdk
	may_include store base model
	may_include profile base model
	may_include formats base model profile store
	may_include record base model source store profile formats
	may_include reader base model source store profile formats record
}

test_every_source_file_names_its_licence() {
	cd "$ROOT"
	expect_equal "$(grep -rL --include='*.[ch]' --include='*.sh' --include='*.mk' --include='*.js' \
		--exclude='*.mod.c' SPDX-License-Identifier bpf examples include kmod selftests tools user)" ""
}

test_links_in_the_docs_lead_somewhere() {
	local page link

	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		while read -r link; do
			[[ -e $(dirname "$page")/$link ]] || fail "$page links to $link"
		done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
	done
}

tap_main "$@"
