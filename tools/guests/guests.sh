# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# The QEMU guests that the tests boot: the architecture, kernel and features of each.

GUEST_TOOLS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
GUEST_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/stagetrace/guests

# guest_architecture ARCH: how to build for it and emulate it.
guest_architecture() {
	arch=$1 accelerator=tcg
	case $arch in
	x86_64)
		debian=amd64 triplet=x86_64-linux-gnu image=arch/x86/boot/bzImage console=ttyS0
		compat_triplet=i686-linux-gnu
		# With ERMS, the kernel fills memory byte by byte, which is several times slower to emulate.
		qemu=(qemu-system-x86_64 -M q35 -cpu 'max,-erms,-la57')
		# With a thread for each CPU, QEMU 7.2 hangs now and then when the kernel patches code that
		# the other CPU is running, as it does to turn on a tracepoint.
		accelerator=tcg,thread=single
		;;
	arm64)
		debian=arm64 triplet=aarch64-linux-gnu image=arch/arm64/boot/Image console=ttyAMA0
		compat_triplet=arm-linux-gnueabihf
		qemu=(qemu-system-aarch64 -M virt -cpu cortex-a72)
		;;
	arm)
		debian=armhf triplet=arm-linux-gnueabihf console=ttyAMA0
		qemu=(qemu-system-arm -M 'virt,highmem=off' -cpu cortex-a15)
		;;
	esac
}

# guest_describe GUEST: set the above, and
#   flavour   Debian's name for the kernel, or nothing for one that is built here
#   suite     the Debian release that has it, if not this machine's
#   features  what the tests may count on. Kernel probes are slow to emulate, so the ordinary guests
#             try only the routes that they name, as ebpf-route or perf-route.
#   options   for the kernel's command line
guest_describe() {
	guest=$1 flavour='' suite='' features='' options=''
	case $guest in
	# QEMU's TSC is sound, but Linux cannot tell. Guests with the feature "counter" are told to
	# trust it. This one is not, so that the fallback clock is tested too.
	x86_64) guest_architecture x86_64 && flavour=amd64 features='nmi compat bpf media codec ebpf-route refusals' ;;
	x86_64-6.12) guest_architecture x86_64 && flavour=6.12-amd64 suite=bookworm-security features='nmi counter gstreamer bpf ebpf-route' ;;
	x86_64-5.10) guest_architecture x86_64 && flavour=amd64 suite=bullseye features='nmi counter compat bpf media' ;;
	# Like Rockchip's and Jetson's kernels, it has no eBPF.
	x86_64-debug) guest_architecture x86_64 && features='nmi counter codec' ;;
	arm64) guest_architecture arm64 && flavour=arm64 features='pmu clusters counter compat bpf ebpf-route' ;;
	arm64-5.10) guest_architecture arm64 && flavour=arm64 suite=bullseye features='pmu counter compat bpf' ;;
	arm64-5.10-rt) guest_architecture arm64 && flavour=rt-arm64 suite=bullseye features='pmu counter unsafe-ring' ;;
	arm64-rt) guest_architecture arm64 && flavour=rt-arm64 features='pmu counter bpf realtime' ;;
	arm64-debug) guest_architecture arm64 && features='pmu counter bpf' ;;
	# Changing a module's page permissions takes QEMU a second each time.
	arm) guest_architecture arm && flavour=armmp features=perf-route options=rodata=off ;;
	*)
		echo "no guest '$guest': see tools/guests/guests.sh" >&2
		return 2
		;;
	esac
	if [[ $guest == *-@(debug|rt|5.10) ]]; then
		features+=' perf-route refusals'
		[[ $features != *bpf* ]] || features+=' ebpf-route'
	fi
	[[ $arch != x86_64 || $features != *counter* ]] || options=tsc=reliable
	# GStreamer is not cross-built.
	[[ $triplet == "$(gcc -dumpmachine)" ]] || features=${features/gstreamer/}
	kernel=$GUEST_CACHE/$guest
}
