#include "support/survey.h"

const char *const survey_mpis[] = {"openmpi", "mpich", NULL};

void survey_add_test_per_mpi(const char *path, GTestDataFunc test)
{
    for (const char *const *mpi = survey_mpis; *mpi; mpi++) {
        g_autofree char *name = g_strconcat(path, "/", *mpi, NULL);
        g_test_add_data_func(name, *mpi, test);
    }
}

Job *survey_await_ready(Job *job, unsigned count)
{
    job_await_output(job, "ready", count);
    return job;
}

char *survey(const Job *job, const char *options)
{
    char *text = shell_output("\"$RANKLE\" stacks %d %s", job->pid, options);
    assert_job_unharmed(job);
    return text;
}

void survey_save(const Job *job, const char *options)
{
    g_autofree char *all = g_strconcat("--format json -o report.json ", options, NULL);
    g_free(survey(job, all));
}

void survey_until(const Job *job, const char *options, const char *filter, const char *expected)
{
    for (gint64 deadline_us = test_deadline_us(); g_get_monotonic_time() < deadline_us;) {
        survey_save(job, options);
        g_autofree char *found = jq("report.json", filter);
        if (g_str_equal(found, expected)) {
            return;
        }
    }
    assert_jq("report.json", filter, expected);
}
