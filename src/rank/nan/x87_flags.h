/* x87_flags.h: `long double` arithmetic runs in the x87 unit, whose exceptions cannot trap. Only
 * its flags show them. But the math library and the functions of <fenv.h> set those flags too. */
#pragma once

#include <stdbool.h>

/** Notes that an SSE instruction has made a faulty result, which raises @flag. */
void rk_x87_flags_note_result(unsigned flag);

/**
 * Put these around a call that may set the thread's flags without computing. @was_armed is false
 * where the program expects exceptions, as after feholdexcept().
 */
void rk_x87_flags_begin_call(bool was_armed);
void rk_x87_flags_end_call(void);

/** Takes the place of rk_x87_flags_end_call() if it is known that the call will set @flags. */
void rk_x87_flags_excuse(unsigned flags);

/** Tests whether the thread has a flag that only `long double` arithmetic explains. */
bool rk_x87_flags_show_fault(void);
