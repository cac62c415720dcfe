# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the tests of installs and of the docs share.

SANDBOX=$ROOT/selftests/project/sandbox

need_sandbox() {
	((EUID == 0)) || skip 'needs root, to make a copy of the system that can be thrown away'
	unshare --mount --pid --net --fork true || skip 'needs namespaces'
	grep -qw overlay /proc/filesystems || skip 'needs overlayfs'
	"$SANDBOX" true
}

# split_docs: each fenced block of the docs becomes a file blocks/PAGE:LINE.TAG, where no tag is
# "none". Lines that are continued with a backslash are joined.
split_docs() {
	mkdir -p blocks
	awk '/^ *```/ {
		if (file) {
			close(file)
			file = ""
			next
		}
		page = FILENAME
		sub(/.*\//, "", page)
		indent = index($0, "`")
		tag = substr($0, indent + 3)
		file = "blocks/" page ":" FNR "." (tag ? tag : "none")
		next
	}
	file {
		line = substr($0, indent)
		printf "%s", (tag ~ /^(sh|)$/ && sub(/\\$/, "", line) ? line : line "\n") >file
	}' "$ROOT"/README.md "$ROOT"/docs/{,reference/}*.md
}

# commands_of BLOCK: all of a shell block, and what looks like a command in one without a tag.
commands_of() {
	case $1 in
	*.sh) cat "$1" ;;
	*.none) sed -En 's/^(\$ )?((sudo|stagetrace|cc|make) .*)/\2/p' "$1" ;;
	esac
}

# documented REGEX: the commands of the docs that match, of which there must be one.
documented() {
	local block

	split_docs
	for block in blocks/*; do
		commands_of "$block"
	done | grep -E -- "$1" || fail "the docs show no command like '$1'"
}

# The commands that selftests/guests/docs_test.sh runs, since they reach into the kernel.
# shellcheck disable=SC2034 # for the scripts that source this
{
	NEEDS_MODULE='insmod|modprobe|--devices|--cycles|stagetrace cycles'
	NEEDS_TRACEPOINTS='--v4l2|--fences|--sched|=kernel:|=tracepoint:'
}
