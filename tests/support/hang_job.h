/* hang_job.h: builds MPI fixtures, runs them under `rankle run`, and checks the verdict. */
#pragma once

#include "support/job.h"

/** For a job that is to be ended on a likely verdict. A proven one needs no options. */
#define KILL_WHEN_QUIET "--hang-after 3s --on-hang kill"

/**
 * Returns the options for a job that is to end on @verdict, such as "proven deadlock". A proof gets
 * no short --hang-after: on a busy machine, the likely verdict would come first.
 */
const char *hang_job_options(const char *verdict);

/** The MPIs that a test runs under in the quick set. The slow set has both. */
typedef enum {
    QUICK_NEITHER,
    QUICK_OPENMPI = 1 << 0,
    QUICK_MPICH = 1 << 1,
    QUICK_BOTH = QUICK_OPENMPI | QUICK_MPICH,
} Quick;

/** @mpi is the suffix of the MPI's commands: "openmpi" or "mpich". */
typedef void (*HangTest)(const char *mpi, const void *data);

/** Adds @test as /@name/openmpi and /@name/mpich, as far as the set that runs has them. */
void hang_test_add(const char *name, Quick quick, HangTest test, const void *data);

/** Builds $FIXTURES/@name.c as ./@name.@mpi, unless that exists. */
void hang_job_build(const char *mpi, const char *name);

/** Runs `rankle run @options -- LAUNCH`, with the report in ./out. */
Output *hang_job_run(const char *options, const char *launch_format, ...) G_GNUC_PRINTF(2, 3);

/** Returns what jq's @filter gives for the last report, with no newline at the end. */
char *hang_job_query(const char *filter);

/**
 * Asserts that Rankle has ended @job with the @verdict, such as "proven deadlock", and that its
 * text matches @regex, however its lines are broken.
 */
void assert_hang(const Output *job, const char *verdict, const char *regex);

/** Asserts that the one culprit is @ranks, on the fixtures' line that ends in "at: @mark". */
void assert_culprit(const char *ranks, const char *file, const char *mark);

/** Asserts that @job has ended well, and was never said to be deadlocked. */
void assert_finished(const Output *job);

/** Starts what hang_job_run() runs. */
Job *hang_job_start(const char *options, const char *launch_format, ...) G_GNUC_PRINTF(2, 3);

/** Waits until a process of @job has printed "ready PID", and returns the first such id. */
pid_t hang_job_await_ready(const Job *job);

/** Asserts the last report's outcome and verdict, such as "crash signal", and its summary. */
void assert_failure(const char *kinds, const char *summary_regex);
