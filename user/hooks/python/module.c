// SPDX-License-Identifier: MIT
/* stagetrace._native. Its types and functions are described in stagetrace/_native.pyi. */
#include "hooks/python/collector.h"
#include "hooks/python/frame.h"
#include "hooks/python/patch.h"
#include "hooks/python/runtime.h"
#include "hooks/python/visit.h"
#include "hooks/python/wrapper.h"

static PyModuleDef definition = {
	.m_base = { .ob_base = { .ob_refcnt = 1 } },
	.m_name = "stagetrace._native",
	.m_size = -1,
};

__attribute__((visibility("default"))) PyObject *PyInit__native(void);

PyObject *PyInit__native(void)
{
	PyObject *module = PyModule_Create2(&definition, PYTHON_ABI_VERSION);

	if (!module || stream_setup(module) || stage_setup(module) || frame_setup(module) ||
	    visit_setup(module) || wrapper_setup(module) || runtime_setup(module) ||
	    patch_setup(module) || collector_setup(module)) {
		Py_DecRef(module);
		return NULL;
	}
	return module;
}
