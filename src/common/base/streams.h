/* streams.h: a process's descriptors. */
#pragma once

/** Fills in the standard streams that are closed, so that no socket of ours gets their numbers. */
void rk_reserve_streams(void);

/** Allows this process, and those it starts from now on, as many descriptors as it may have. */
void rk_raise_file_limit(void);
