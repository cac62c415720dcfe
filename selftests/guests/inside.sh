# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# Runs in each guest. A test program leaves NAME.tap for the host to relay. A command leaves
# NAME.out, NAME.err and NAME.status for guest.sh to check.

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

# try NAME COMMAND...
try() {
	local name="$1"

	shift
	"$@" >"$name.out" 2>"$name.err"
	echo $? >"$name.status"
}

# record NAME ARGUMENT...: also leaves NAME.stg, and its report as NAME.json. It runs $THROUGH a wrapper.
record() {
	local name="$1"

	shift
	# shellcheck disable=SC2086 # $THROUGH is a command with its arguments, or nothing
	try "$name" ${THROUGH:-} stagetrace record -o "$name.stg" "$@"
	stagetrace report --format json "$name.stg" >"$name.json" 2>/dev/null
}

# use_driver NAME [PARAMETER...]: and no other.
use_driver() {
	local name="$1"

	shift
	rmmod stagetrace_sim 2>/dev/null
	[ -e /dev/stagetrace ] || insmod /modules/stagetrace.ko
	insmod "/modules/stagetrace_$name.ko" "$@"
}

# Until the simulator has logged more than so many entries, in a recording that has begun.
await_entries() {
	until [ "$(cat $SIM/stagetrace_sim.0/emitted)" -gt "$1" ]; do sleep 0.05; done
}

save_emitted() {
	cat $SIM/*/emitted | awk '{ sum += $1 } END { print sum }' >"$1.emitted"
}

without_the_module() {
	run_tests /bin '' timebase clock memory
	try bare_doctor stagetrace doctor --format json
	try bare_devices stagetrace record --devices all
	record cameras -- cameras
	record forks -- scenario forks 20
	try stacks stagetrace record --stacks -o stacks.stg -- known napping 30
	try timers without_perf /hooked/bin/stagetrace record --stacks -o timers.stg -- known napping 30
	record cycles --cycles -- board work
	try measure stagetrace cycles measure --format json -- sh -c 'board spin; sleep 1; board spin'
	has pmu || return
	record daemonize --cycles -- board daemonize
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	record user_cycles --cycles -- board as-nobody board work
}

with_simulated_devices() {
	local recorder

	use_driver sim
	try doctor stagetrace doctor --format json
	try nobody_doctor board as-nobody stagetrace doctor --format json
	try nobody_devices board as-nobody stagetrace record --devices all -o /tmp/nobody.stg
	try list stagetrace cycles list --format json
	try read stagetrace cycles read sim1 --duration 300ms --format json
	try unknown_device stagetrace record --devices 0,7
	record chosen --devices 0,sim2 --duration 1s
	save_emitted chosen

	use_driver sim devices=1 entries=16 batch_ms=100
	record overflow --devices all --duration 500ms
	save_emitted overflow

	use_driver sim devices=2
	stagetrace record --devices all --buffer 8K -o stopped.stg 2>stopped.err &
	recorder=$!
	await_entries 0
	record second --sample all --duration 300ms
	kill -STOP $recorder
	await_entries $(($(cat $SIM/stagetrace_sim.0/emitted) + 200))
	kill -CONT $recorder
	sleep 0.2
	kill $recorder
	wait $recorder
	save_emitted stopped

	use_driver sim devices=2
	record removed --devices all -- sh -c "sleep 0.3; echo stagetrace_sim.1 >$SIM/unbind; sleep 0.7"

	# The exerciser takes the id of sim1, which comes back under another.
	use_driver sim devices=2
	record renumbered --devices sim1 -- sh -c "echo stagetrace_sim.1 >$SIM/unbind
		insmod /modules/stagetrace_exerciser.ko; echo stagetrace_sim.1 >$SIM/bind
		echo task 5 >/dev/exerciser; sleep 0.3"
	echo add refuse >/dev/exerciser
	record refused --devices all -- sh -c 'echo task 5 >/dev/exerciser; sleep 0.1; rmmod stagetrace_exerciser'
}

with_a_real_device() {
	use_driver edu
	record offload --devices all -- board offload
	has gstreamer || return
	export GST_REGISTRY=/tmp/registry GST_REGISTRY_FORK=no GST_PLUGIN_SYSTEM_PATH=/gstreamer
	record gstreamer --devices all -- gst-launch-1.0 -q fakesrc name=door num-buffers=10 \
		sizetype=fixed sizemax=4 filltype=zero ! filesink location=/dev/edu0 buffer-mode=unbuffered
}

with_ebpf() {
	local detect=detect=/bin/subject:step,frame=arg0,stream=arg2@16@8:str

	# As on a board without it. The debug guests really have none.
	[ ! -d /sys/kernel/btf ] || mount -t tmpfs none /sys/kernel/btf
	try verify verify /bpf/*
	try ebpf_doctor stagetrace doctor --format json
	record no_camera --v4l2 --probe "$detect" --probe stack=/bin/subject:many,stream=arg8:i32 -- subject fork 6
	try only_no_camera stagetrace record --v4l2
	record usdt --probe shop=subject:usdt:shop:start..usdt:shop:done,frame=arg0,stream=arg1 -- subject usdt 10
	record jump --probe npu=libvendor.so:vendor_wrapper -- subject wrapper 30
	record exception --probe 'model=thrower:shop::Model::run(long)' -- thrower

	record children --sched -- sh -c 'ulimit -l; seq 20 | xargs -n 1 true; sleep 1; entries processes; :'
	sh -c 'ulimit -l' >locked_memory
	stagetrace record --follow absent --user 65534 -o /tmp/follow.stg 2>follow.err &
	while grep -q '^Uid:.0' /proc/$!/status; do sleep 0.05; done
	cat /proc/$!/limits >follow.limits
	kill $!
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	try monitor board as-monitor stagetrace record -o /tmp/monitor.stg --probe "$detect" -- subject steps 2
	echo 2 >/proc/sys/kernel/perf_event_paranoid

	waiter calls &
	record attached_waits -p $! --duration 3s
	kill $!
	sh -c 'while :; do usleep 5000; done' &
	try no_loads stagetrace record -o /tmp/no_loads.stg --phase load --sched -p $! --duration 500ms
	kill $!

	# Another busy process, of whose switches none may be recorded.
	sh -c 'while :; do usleep 5000; done' &
	record scheduler --sched -- sh -c 'subject scheduler 10; :'
	kill $!
}

# The second CPU is nearly always inside a probe when the first one's fences are signaled there.
with_fences_that_interrupts_signal() {
	use_driver exerciser
	record interrupted --fences -- sh -c 'taskset 2 sh -c "echo fences 2000 1 >/dev/exerciser" &
		taskset 1 sh -c "echo fences 500 1 >/dev/exerciser"; wait'
	record failures --fences -- sh -c 'echo fences 3 0 >/dev/exerciser; echo failures 5 1 >/dev/exerciser'
	rmmod stagetrace_exerciser
}

with_a_camera_and_a_gpu() {
	local camera='v4l2-ctl -d 0 -v width=320,height=180 -p 30 --stream-mmap=4' driver way

	for driver in /drivers/*.ko; do
		case $driver in
		*vivid*) insmod "$driver" node_types=1 num_inputs=1 input_types=0 ;;
		*vim2m* | *bochs*) ;;
		*) insmod "$driver" ;;
		esac
	done
	try media_doctor stagetrace doctor --format json
	# The pipe holds less than a frame, so v4l2-ctl keeps each buffer until it has been read.
	record slow_reader --v4l2 -- sh -c "$camera --verbose --stream-count=20 --stream-to=- |
		while usleep 100000 && [ \$(head -c 115200 | wc -c) -gt 0 ]; do :; done"
	v4l2-ctl -d 0 -v width=320,height=180 -p 30 >/dev/null
	for way in poll epoll read slow; do ln /hooked/bin/reader /hooked/bin/$way; done
	PATH=/hooked/bin:$PATH record readers -- sh -c '/hooked/bin/poll && /hooked/bin/epoll && /hooked/bin/read &&
		/hooked/bin/slow && v4l2-ctl -d 0 -w --stream-mmap --stream-poll --stream-count=3'
	use_driver sim devices=1
	record together --v4l2 --fences --sched --devices all --probe inner=/bin/libvendor.so.1:vendor_run \
		-- sh -c "fences && $camera --stream-count=15 && exec subject mixed 10"
	rmmod stagetrace_sim

	insmod /drivers/*bochs.ko
	record display --fences -- display /dev/dri/card1
}

# It is vim2m, which takes 40 ms a job. Its node is left in $CODEC.
load_codec() {
	local driver

	for driver in /drivers/*.ko; do
		case $driver in *vivid* | *bochs* | *vgem*) ;; *) insmod "$driver" 2>/dev/null ;; esac
	done
	CODEC=/dev/$(cd /sys/devices/platform/vim2m.0/video4linux && echo video*)
}

with_a_codec() {
	record paced --v4l2 -- codec "$CODEC" 10 1 60
	record two_clients --v4l2 -- sh -c "codec $CODEC 24 4 0 & sleep 0.2; codec $CODEC 6 1 50; wait"
}

# with_kernel_probes ROUTE: the names of its recordings start with "ebpf" or "perf".
# shellcheck disable=SC2016 # for the recorded shells
with_kernel_probes() {
	local route="$1" THROUGH='' points=tracepoint:exerciser:exerciser_start..tracepoint:exerciser:exerciser_done
	local functions=kernel:stagetrace_exerciser:job_start..kernel:stagetrace_exerciser:job_done

	if [ "$route" = perf ] && has bpf; then THROUGH='board without-bpf'; fi
	record "${route}_values" --probe "short=$points,frame=id,stream=priority" \
		--probe "array=$points,frame=job,stream=engine,pipeline=b" --probe "string=$points,stream=owner,pipeline=c,serial" \
		--probe "pointers=$functions,frame=arg0@0:u32,stream=arg0@16:str,pipeline=d" \
		--probe mixed=kernel:stagetrace_exerciser:job_start..tracepoint:exerciser:exerciser_done,frame=arg0,end-frame=job,stream=arg0@6:chars,end-stream=engine,pipeline=e \
		--probe unreadable=kernel:stagetrace_exerciser:job_run,stream=arg0@0:u32,pipeline=f \
		-- sh -c 'echo jobs 10 20 1 >/dev/exerciser
			grep -l "^prog_type" /proc/$PPID/fdinfo/* | wc -l'
	record "${route}_submitted" --probe "points=$points,frame=id" --probe "functions=$functions,pipeline=b,serial" -- board submit
	record "${route}_crowd" --probe call=kernel:stagetrace_exerciser:job_run,stream=arg1:u32 -- sh -c '
		for i in $(seq 16); do echo jobs 1 300 0 >/dev/exerciser & done; wait
		echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online
		sleep 0.6; taskset 2 sh -c "echo jobs 1 7 1 >/dev/exerciser"'
	record "${route}_flood" --buffer 8K --probe-rate 0 --probe "points=$points,frame=id" -- sh -c '
		kill -STOP $PPID; echo jobs 1000 0 0 >/dev/exerciser; kill -CONT $PPID
		sleep 0.3; taskset 1 sh -c "echo jobs 5 5 0 >/dev/exerciser"; taskset 2 sh -c "echo jobs 5 5 1 >/dev/exerciser"'
	has codec || return 0
	record "${route}_codec" --probe job=kernel:vim2m_buf_out_validate..kernel:vim2m:device_work,serial \
		--probe scaler=kernel:vim2m:device_run..kernel:vim2m:device_work,pipeline=b,serial -- codec "$CODEC" 10 1 10 door
}

# shellcheck disable=SC2016 # likewise
with_kernel_probes_that_fail() {
	local events=/sys/kernel/debug/tracing/kprobe_events points=tracepoint:exerciser:exerciser_start..tracepoint:exerciser

	try no_function stagetrace record --probe a=kernel:stagetrace_exerciser:job_rum
	try no_tracepoint stagetrace record --probe a=$points:exerciser_dune
	try no_field stagetrace record --probe a=$points:exerciser_done,frame=number
	try forbidden stagetrace record --probe a=kernel:get_kprobe
	try nobody_probe board as-nobody stagetrace record -o /tmp/nobody.stg --probe a=$points:exerciser_done
	record hot --probe-rate 100 --probe a=$points:exerciser_done,frame=id -- sh -c '
		echo jobs 200 1 0 >/dev/exerciser; sleep 3; echo jobs 2 300 0 >/dev/exerciser'

	echo p:others/theirs vfs_rmdir >>$events
	stagetrace record -o /tmp/killed.stg --probe a=kernel:vfs_mkdir -- sh -c 'kill -KILL $PPID'
	grep -c stagetrace $events >left_by_the_killed
	record after_killed --probe a=kernel:vfs_mkdir -- mkdir /tmp/made
	cat $events >left_at_the_end
}

SIM=/sys/bus/platform/drivers/stagetrace_sim

without_the_module
with_simulated_devices
with_a_real_device
if has bpf; then with_ebpf; fi
if has bpf && ! has realtime; then with_fences_that_interrupts_signal; fi
if has unsafe-ring; then record unsafe_ring --sched -- scenario forks 20; fi
if has media; then with_a_camera_and_a_gpu; fi
if has codec; then load_codec; fi
if has codec && has bpf; then with_a_codec; fi
use_driver exerciser
if has ebpf-route; then with_kernel_probes ebpf; fi
if has perf-route; then with_kernel_probes perf; fi
if has refusals; then with_kernel_probes_that_fail; fi
run_tests /tests '' ioctl ring device sharing counter load
if has pmu; then run_tests /tests '' pmu; else run_tests /tests '' no_pmu; fi
if has nmi; then run_tests /tests '' nmi; fi
if has compat; then run_tests /tests32 32bit_ ioctl ring; fi
