// SPDX-License-Identifier: GPL-2.0
/* Jobs for --fences, which a device's interrupt ends. */
#include <linux/dma-fence.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "fence.h"

static const char *fence_name(struct dma_fence *fence)
{
	return KBUILD_MODNAME;
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

/* Each has its own lock, so that one CPU never holds up the other. */
struct job {
	struct dma_fence fence;
	spinlock_t lock;
};

static void fence_signal(void *fence)
{
	dma_fence_signal(fence);
}

int fence_run(unsigned int count, unsigned int cpu, bool failed)
{
	u64 context = dma_fence_context_alloc(1);
	unsigned int i;
	int err = 0;

	/* The lock would sleep in an interrupt. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return -EOPNOTSUPP;
	for (i = 0; i < count && !err; i++) {
		struct job *job = kzalloc(sizeof(*job), GFP_KERNEL);

		if (!job)
			return -ENOMEM;
		spin_lock_init(&job->lock);
		dma_fence_init(&job->fence, &fence_ops, &job->lock, context, i);
		if (failed)
			dma_fence_set_error(&job->fence, -ETIMEDOUT);
		err = smp_call_function_single(cpu, fence_signal, &job->fence, true);
		dma_fence_put(&job->fence);
		cond_resched();
	}
	return err;
}
