/* faults.h: reports an access to a guard page, and lets the program go on. Before a crash it checks
 * all blocks. The program's own handlers get every other signal, and it never sees ours. */
#pragma once

#pragma GCC visibility push(hidden)

void rk_heap_faults_open(void);

#pragma GCC visibility pop
