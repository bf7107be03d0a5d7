/* error_line.h: finds the reason for a failure among all that srun, ssh or the like has printed. */
#pragma once

/**
 * Returns the line of @text that best says why the command failed, or NULL if all are notices. A
 * login banner, a notice or a line that only tells of the failure's consequence does not hide it.
 */
char *rk_error_line_find(const char *text);
