// SPDX-License-Identifier: MIT
#include "hooks/python/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "sdk/counter.h"

const struct runtime_api *runtime;

static uint64_t latest_token;

static void tokens_reset(void)
{
	latest_token = 0;
}

/* They are odd. The clock tells apart the processes of two containers, which may have one id. */
uint64_t runtime_new_token(void)
{
	if (!latest_token)
		latest_token = (uint64_t)getpid() << 40 | (monotonic_read() & UINT32_MAX) << 6 | 1;
	return latest_token += 2;
}

bool runtime_is_inferring(void)
{
	return false;
}

int runtime_setup(PyObject *module)
{
	runtime = dlsym(RTLD_DEFAULT, RUNTIME_API_SYMBOL);
	pthread_atfork(NULL, NULL, tokens_reset);
	return 0;
}
