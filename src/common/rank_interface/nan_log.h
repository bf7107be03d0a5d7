/* nan_log.h: the log that librankle-nan.so writes for a program and the children that it forks.
 *
 * It is text. After the first line, each begins with one of the words below. SITE, addresses and
 * the operands' bits as doubles are hexadecimal. A site's frames follow it, innermost first.
 *
 *   site SITE MICROSECONDS EXCEPTION OPERATION ELEMENT_BYTES LANE N_LANES A B C
 *   unused                         The site's result was not seen to be used.
 *   native ADDRESS PATH            The address is the file's own, and within the instruction.
 *   python LINE FUNCTION PATH
 *   count SITE COUNT               The largest holds. It may come before its site.
 *   gap RkNanGap
 */
#pragma once

#define RK_NAN_LOG_TITLE "rankle-nan 1"

/** How many traps the process may take before it is checked only part of the time. */
#define RK_NAN_TRAPS_VARIABLE "RANKLE_CHECK_NAN_TRAPS"

/** Why something may have been missed. */
typedef enum {
    RK_NAN_GAP_SAMPLED,          /* The traps were used up. */
    RK_NAN_GAP_MASKED,           /* A thread ended with the exceptions masked. */
    RK_NAN_GAP_FULL,             /* There was no room for another site. */
    RK_NAN_GAP_RAW_SIGNAL_CALLS, /* The check has ended, since a trap might have been fatal. */
    RK_NAN_GAP_X87,              /* `long double` arithmetic has raised an exception. */
    RK_NAN_N_GAPS,
} RkNanGap;
