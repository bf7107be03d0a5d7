/* newer_constants.h: the kernel's constants that the headers of glibc 2.28 and Linux 4.18 lack.
 *
 * System calls as new as these have the same number on all processors that Rankle supports. An old
 * kernel answers them with ENOSYS. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>

#ifndef TRAP_HWBKPT
#define TRAP_HWBKPT 4
#endif

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
