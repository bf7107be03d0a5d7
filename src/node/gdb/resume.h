/* resume.h: resumes and interrupts threads in GDB/MI. See RkRunOps for each function. */
#pragma once

#include "node/backend/run_ops.h"

void rk_gdb_resume(RkResumeOrder *orders, size_t count);
void rk_gdb_resume_at_once(const RkResumeOrder *order);
GArray *rk_gdb_find_goals(const RkResumeOrder *order);
int rk_gdb_depth_at_resume(RkInferior *inferior);
void rk_gdb_continue_thread(RkInferior *inferior, int thread);
void rk_gdb_interrupt(RkInferior *inferior);
void rk_gdb_pause(const GPtrArray *inferiors);
void rk_gdb_await_events(const RkInferior *inferior, int64_t deadline_us);
