# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this

# architecture NAME: set what Debian and the compiler call it, and whether the probes run on it.
architecture() {
	case $1 in
	arm64) debian=arm64 triplet=aarch64-linux-gnu bpf=1 ;;
	arm) debian=armhf triplet=arm-linux-gnueabihf bpf=0 ;;
	x86_64) debian=amd64 triplet=x86_64-linux-gnu bpf=1 ;;
	*)
		echo "$0: no architecture '$1': choose arm64, arm or x86_64" >&2
		exit 2
		;;
	esac
}
