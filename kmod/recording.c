// SPDX-License-Identifier: GPL-2.0
/* Ties a session to the registry's devices, from its start to its end. */
#include <linux/err.h>

#include "recording.h"
#include "registry.h"

struct st_session *st_recording_start(struct stagetrace_start *request)
{
	struct st_session *session = st_session_new(request);
	int err;

	if (IS_ERR(session))
		return session;
	/* Join first, so that memory past the user's allowance is never allocated. */
	err = st_registry_join(session) ?: st_session_make_rings(session);
	err = err ?: st_registry_start(session);
	if (err) {
		st_recording_free(session);
		return ERR_PTR(err);
	}
	return session;
}

void st_recording_stop(struct st_session *session)
{
	st_registry_stop(session);
	st_session_stop(session);
}

void st_recording_free(struct st_session *session)
{
	if (!session)
		return;
	if (!session->stopped)
		st_registry_stop(session);
	st_session_free_rings(session);
	st_registry_leave(session);
	st_session_free(session);
}
