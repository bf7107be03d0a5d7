/* clocks.h: the clocks that a process can read without a system call.
 *
 * The replay's library answers the program's own calls from the log. But libc and other libraries
 * read clocks for themselves, and what that leaves in memory must be the same in every fork. */
#pragma once

#include "node/reverse/copy.h"

/** Has the vDSO of @rank make system calls, and its rdtsc instructions fault. */
void rk_clocks_take_over(RkCopy *rank);

/** Lets @rank carry out rdtsc itself again. */
void rk_clocks_hand_back(RkCopy *rank);

/** If @copy has faulted at rdtsc or rdtscp, carries that out with a count of the readings. */
bool rk_clocks_take_fault(RkCopy *copy);
