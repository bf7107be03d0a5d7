/* exception_text.h: the words for Python's exceptions, at a stop and in a verdict. */
#pragma once

#include "common/model/report.h"
#include "common/protocol/run_messages.h"

/** Appends a line for each of @stop's exceptions. Each begins with a newline. */
void rk_stop_exceptions_append(GString *text, const RkStop *stop);

/** Adds the threads that exceptions have ended to @report's verdict. It makes one if need be. */
void rk_report_cite_dead_threads(RkReport *report);
