# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# The guest's half of devices.sh, which appends a call of "trial" for each trial.

SIM=/sys/bus/platform/drivers/stagetrace_sim

pause() {
	usleep $(($1 * 1000))
}

centiseconds() {
	cut -d ' ' -f 1 /proc/uptime | tr -d .
}

# Each driver appends to "truth" how many events it has emitted at least and at most.
exerciser_live() {
	insmod /modules/stagetrace_exerciser.ko
	echo "task $1" >/dev/exerciser
	pause "$1"
	echo "irq $1 1" >/dev/exerciser
	echo $((2 * $1)) $((2 * $1)) >>truth
	rmmod stagetrace_exerciser
}

# It emits four events each centisecond, until it is unbound.
sim_live() {
	local start least

	start=$(centiseconds)
	echo stagetrace_sim.0 >$SIM/bind
	pause "$1"
	least=$(cat $SIM/stagetrace_sim.0/emitted)
	echo stagetrace_sim.0 >$SIM/unbind
	echo "$least" $((($(centiseconds) - start + 2) * 4)) >>truth
}

# disturb FAULT RECORDER AT LENGTH
disturb() {
	pause "$3"
	case $1 in
	kill_recorder) kill -KILL "$2" ;;
	stop_recorder) kill -STOP "$2" && pause "$4" && kill -CONT "$2" ;;
	fill_disk) cat /dev/zero >/disk/filler || { pause "$4" && rm /disk/filler; } ;;
	esac
}

# trial NAME FAULT AT LENGTH DRIVER LIVES COMMAND...: the device comes and goes for each of LIVES.
trial() {
	local name="$1" fault="$2" at="$3" length="$4" driver="$5" lives="$6" recorder life

	shift 6
	mkdir "/out/$name" && cd "/out/$name" || exit
	mount -t tmpfs -o size=4m disk /disk
	: >truth
	{
		"$@" -o /disk/run 2>log &
		echo $! >recorder
		wait $!
		echo $? >status
	} &
	until [ -s status ] || grep -qs 'Ctrl-C stops' log; do pause 50; done
	recorder=$(cat recorder)
	disturb "$fault" "$recorder" "$at" "$length" 2>/dev/null &
	for life in $lives; do
		"${driver}_live" "$life"
	done
	wait $!
	kill "$recorder" 2>/dev/null
	wait
	[ ! -e /disk/run ] || cp -r /disk/run .
	umount /disk
}

mkdir /disk
insmod /modules/stagetrace.ko
insmod /modules/stagetrace_sim.ko devices=1
echo stagetrace_sim.0 >$SIM/unbind
