/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_JOB_H
#define ST_JOB_H

/*
 * Runs @count jobs of @ms each, one after another, and ends each on @cpu: from an interrupt, if
 * that is another one. With @relayed they start there too, as when one job's interrupt starts the
 * next.
 */
int job_run(unsigned int count, unsigned int ms, unsigned int cpu, bool relayed);

#endif
