/* survey.h: `rankle stacks` on a test's job. Each look checks that the job is left as it was. */
#pragma once

#include "support/job.h"

/** The MPIs, as the suffixes of mpicc and mpirun; NULL ends the list. */
extern const char *const survey_mpis[];

/** Adds @test as PATH/MPI for each MPI, which it gets as its data. */
void survey_add_test_per_mpi(const char *path, GTestDataFunc test);

/** Starts a bash command, and waits until it has printed "ready" @count times. */
#define survey_start(count, ...) survey_await_ready(job_start(__VA_ARGS__), (count))
Job *survey_await_ready(Job *job, unsigned count);

/** Returns what `rankle stacks PID OPTIONS` prints. It must succeed. */
char *survey(const Job *job, const char *options);

/** Saves the JSON report as report.json. */
void survey_save(const Job *job, const char *options);

/**
 * Saves reports until jq's @filter gives @expected. For ranks on their way into a call that they
 * will not leave, which no event announces.
 */
void survey_until(const Job *job, const char *options, const char *filter, const char *expected);

/** A filter that gives "0 MPI_Recv, 1-2 MPI_Barrier": the call that each group of ranks is in. */
#define SURVEY_CALLS                                                                               \
    "[.verdict.details[]? | .ranks + \" \" + (.text | capture(\"in (?<call>\\\\w+)\").call)]"      \
    " | sort | join(\", \")"

/** A filter that gives "deadlock likely 0". */
#define SURVEY_VERDICT ".verdict | [.kind, .certainty, .culprits[].ranks] | join(\" \")"
