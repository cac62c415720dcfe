# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# Runs in each guest. Every test program leaves NAME.tap for the host to relay.

has() {
	case " $FEATURES " in *" $1 "*) ;; *) return 1 ;; esac
}

# run_tests DIRECTORY PREFIX NAME...
run_tests() {
	local directory="$1" prefix="$2" name

	shift 2
	for name; do
		echo "$prefix$name at $(cut -d ' ' -f 1 /proc/uptime) s"
		"$directory/${name}_test" >"$prefix$name.tap" 2>&1
	done
}

run_tests /tests '' ioctl ring device counter load
if has pmu; then run_tests /tests '' pmu; else run_tests /tests '' no_pmu; fi
if has nmi; then run_tests /tests '' nmi; fi
if has compat; then run_tests /tests32 32bit_ ioctl ring; fi
cat /proc/uptime
