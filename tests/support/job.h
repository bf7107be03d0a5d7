/* job.h: commands that run in the background of a test. */
#pragma once

#include "support/shell.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* Of the command itself, if it is a simple one; else of its shell. */
    int input; /* The writing end of its stdin. */
    char *log; /* The file that takes its stdout and stderr. */
    bool reaped;
} Job;

/** Starts a bash command. */
Job *job_start(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Kills the job and all that descends from it. */
void job_free(Job *job);

/** Returns what the job has printed so far. */
char *job_output(const Job *job);

/** Waits until the job has printed @text at least @count times. */
void job_await_output(const Job *job, const char *text, unsigned count);

/** Closes the job's stdin, waits for its end, and returns its status as a shell gives it. */
int job_finish(Job *job);

/** Returns @pid and its descendants, as pid_t, parents first. */
GArray *list_process_tree(pid_t pid);

/** Kills those processes. */
void kill_process_tree(pid_t pid);

/** Asserts that no thread of the job is traced or stopped. */
void assert_job_unharmed(const Job *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)
