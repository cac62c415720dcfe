# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # the drawn script uses these
# What a trial's script calls. It writes to the current directory. The argument is the build directory.

build=$1
programs=$build/tools/trial
trap 'kill $(jobs -p) 2>/dev/null; rm -f cam[0-9]* pid reader served in.mkv out.mkv' EXIT

# serve CAMERA...: leaves their port in "port".
serve() {
	mkfifo served
	"$build/tools/cameras/server" "$@" >served &
	exec {server}<served
	read -r -u "$server" port
}

# feed SECONDS FAULT NAME PERIOD: a camera on a pipe. The first ends FFmpeg, so long after it is opened.
feed() {
	mkfifo "$3"
	if [[ $3 == cam0 ]]; then
		{
			trap 'kill $!' EXIT
			"$programs/peer" "${@:2}" &
			sleep "$1"
			kill -KILL "$(<pid)"
		} >"$3" &
	else
		"$programs/peer" "${@:2}" >"$3" &
	fi
}

record() {
	"$build/bin/stagetrace" record --force -o run.stg -- "$@"
}

record_ffmpeg() {
	# shellcheck disable=SC2016 # for the inner shell
	record sh -c 'echo $$ >pid; exec ffmpeg "$@"' sh "$@" || (($? == 137))
}
