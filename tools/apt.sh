# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # the script that sources this makes the directory $scratch
# Debian packages of any architecture, unpacked and never installed. It needs no root, since apt
# keeps its state in $scratch.

# mirror_of LABEL: where this machine gets that archive, if it does.
mirror_of() {
	# shellcheck disable=SC2016 # apt's own syntax
	apt-get "${apt[@]}" indextargets --format '$(REPO_URI)' "Label: $1" | sort -u | sed -n 1p
}

# apt_use [SUITE]: prepare $apt for this machine's release, or for another from the same mirror.
apt_use() {
	local state=$scratch/apt-${1:-own} mirror security

	if [[ -n ${1:-} ]]; then
		apt_use ''
		mirror=$(mirror_of Debian)
		if [[ $1 == *-security ]]; then
			# A fresh debootstrap lists no security archive. Mirrors keep it beside the main one.
			security=$(mirror_of Debian-Security)
			mirror=${security:-${mirror%/}-security}
		fi
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state.list"
	fi
	apt=(-qq -o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null
		-o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3
		-o Acquire::Languages=none
		-o APT::Architectures::=amd64 -o APT::Architectures::=arm64 -o APT::Architectures::=armhf)
	[[ -z ${1:-} ]] || apt+=(-o Dir::Etc::SourceList="$state.list" -o Dir::Etc::SourceParts=-)
	[[ ! -d $state ]] || return 0
	mkdir -p "$state/lists/partial"
	# One unreachable source must not stop us: a download says if a package is really missing.
	apt-get "${apt[@]}" update >&2 || true
}

# dependency PACKAGE PATTERN: the first dependency that matches, without its architecture.
dependency() {
	apt-cache "${apt[@]}" depends "$1" |
		awk -v pattern="$2" '/Depends:/ && $2 ~ pattern && !seen++ { gsub(/^<|[:>].*/, "", $2); print $2 }
			END { exit !seen }'
}

download() {
	rm -f "$scratch"/*.deb
	(cd "$scratch" && apt-get "${apt[@]}" download "$@")
}

# unpack DIRECTORY PACKAGE...
unpack() {
	local deb

	download "${@:2}"
	for deb in "$scratch"/*.deb; do
		dpkg-deb -x "$deb" "$1"
	done
}

# The work of unpack_once, in a subshell that holds the lock.
unpack_locked() {
	local link packages=("${@:4}")

	[[ $(cat "$1/contents" 2>/dev/null) != "${*:4}" ]] || return 0
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	rm -rf "$1"
	apt_use "$2"
	unpack "$1" "${packages[@]/%/:$3}"
	while read -r link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done < <(find "$1" -lname '/*')
	echo "${*:4}" >"$1/contents"
}

# unpack_once DIRECTORY SUITE ARCHITECTURE PACKAGE...: unless it holds just those already.
# Its links are made relative, so that none leads to this machine's files.
unpack_once() {
	mkdir -p "${1%/*}"
	(
		flock 9
		unpack_locked "$@"
	) 9>"$1.lock"
}
