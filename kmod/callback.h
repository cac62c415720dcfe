/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_CALLBACK_H
#define ST_CALLBACK_H

#include <linux/err.h>
#include <linux/errno.h>

/* What a driver's callback returned, as 0 or an errno that ERR_PTR() can hold. */
static inline int st_callback_status(int result)
{
	if (result >= 0)
		return 0;
	return result < -MAX_ERRNO ? -EIO : result;
}

#endif
