/* planner.h: runs `rankle plan-gpu-patches` so that the program does not notice. */
#pragma once

/** Runs Rankle's @program with @fd as its standard input, and waits until it has ended. */
void rk_planner_run(const char *program, int fd);
