/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that we build for. Kbuild defines the ST_HAVE_ macros. */
#ifndef ST_COMPAT_H
#define ST_COMPAT_H

#include <linux/capability.h>
#include <linux/mm.h>

#ifndef CAP_PERFMON
#error "stagetrace needs Linux 5.10 or later, or a kernel with its features"
#endif

static inline void st_vma_change_flags(struct vm_area_struct *vma, unsigned long set,
				       unsigned long clear)
{
#ifdef ST_HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

#endif
