/* run_status.h: the exit status of `rankle run`, which is the launch's own with two exceptions. */
#pragma once

#include "node/launchers/job_launcher.h"

typedef struct {
    bool has_own_job_failed; /* A rank has failed whose launcher is the launch itself. */
    bool was_launch_ended;   /* By Rankle, as a whole. */
    uint32_t n_ended_steps;
    bool is_launch_a_launcher; /* Of the launchers of those steps, as srun is of torchrun. */
    /* The exit statuses that their launchers give when the ranks are ended, whatever the signal. */
    bool may_step_give[UINT8_MAX + 1];
} RkRunStatus;

/** Notes that Rankle ends a job that has @launcher, and is a step within the process @launch. */
void rk_run_status_note_ended_step(RkRunStatus *status, const RkJobLauncher *launcher,
                                   pid_t launch);

/** Returns the status, as wait() gives it, of a run whose launch has ended with @wait_status. */
int rk_run_status_choose(const RkRunStatus *status, int wait_status, bool has_recovered);
