# SPDX-License-Identifier: GPL-2.0

ccflags-y := -I$(src)/include

# Vendors backport freely, so a version number does not say what a kernel has. Its headers do.
st_feature = $(shell grep -qsw '$(2)' '$(srctree)/include/$(1)' && echo -DST_HAVE_$(3))
ccflags-y += $(call st_feature,linux/mm.h,vm_flags_mod,VM_FLAGS_MOD)

obj-m := stagetrace.o stagetrace_sim.o
ifdef CONFIG_PCI
obj-m += stagetrace_edu.o
endif

stagetrace-y := $(addprefix kmod/,main.o ioctl.o recording.o session.o ring.o registry.o device.o \
	buffer.o clock.o counter.o timebase.o)
stagetrace-$(CONFIG_PERF_EVENTS) += kmod/pmu.o
stagetrace_sim-y := kmod/sim.o
stagetrace_edu-y := kmod/edu.o

ifdef STAGETRACE_SELFTEST
obj-m += stagetrace_exerciser.o
stagetrace_exerciser-y := kmod/selftest/exerciser.o kmod/selftest/faulty.o kmod/selftest/fence.o \
	kmod/selftest/job.o
CFLAGS_kmod/selftest/job.o := -I$(src)/kmod/selftest
CFLAGS_kmod/selftest/exerciser.o := -I$(src)/kmod/selftest
endif
