/* signal_actions.h: keeps our handlers for SIGFPE and SIGTRAP in place. The program's own actions
 * are only recorded, and carried out for the signals that are not ours. */
#pragma once

#include <signal.h>

/** The @handler runs with all signals blocked. */
void rk_signal_action_take_over(int number, void (*handler)(int, siginfo_t *, void *));

/** Does with a signal what the kernel would have done. The program's handler may not return. */
void rk_signal_action_carry_out(siginfo_t *info, ucontext_t *context);
