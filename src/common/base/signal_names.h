/* signal_names.h: the names of signals. glibc has sigabbrev_np() only since 2.32. */
#pragma once

/** Returns a name such as "SEGV", or NULL for a real-time signal or a number that is no signal. */
const char *rk_signal_abbreviation(int number);

/** Returns the number of the signal that is called @abbreviation, or 0. */
int rk_signal_from_abbreviation(const char *abbreviation);
