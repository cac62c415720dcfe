/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that we build for. */
#ifndef ST_COMPAT_H
#define ST_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "stagetrace needs Linux 5.10 or later"
#endif

/* Not called vm_flags_mod(), which some vendors' older kernels have. */
static inline void st_vma_change_flags(struct vm_area_struct *vma, unsigned long set,
				       unsigned long clear)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#else
	vm_flags_mod(vma, set, clear);
#endif
}

#endif
