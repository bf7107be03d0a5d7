#include "support/hang_job.h"

#include <stdlib.h>
#include <string.h>

#define RUN "rm -rf out && exec \"$RANKLE\" run %s --dir out -- %s"

typedef struct {
    HangTest test;
    const char *mpi;
    const void *data;
} Binding;

static void run_binding(gconstpointer data)
{
    const Binding *binding = data;
    binding->test(binding->mpi, binding->data);
}

void hang_test_add(const char *name, Quick quick, HangTest test, const void *data)
{
    static const char *const mpis[] = {"openmpi", "mpich"};
    for (size_t i = 0; i < G_N_ELEMENTS(mpis); i++) {
        if (g_test_slow() || quick & 1 << i) {
            g_autofree char *path = g_strdup_printf("/%s/%s", name, mpis[i]);
            Binding binding = {test, mpis[i], data};
            g_test_add_data_func_full(path, g_memdup2(&binding, sizeof binding), run_binding,
                                      g_free);
        }
    }
}

const char *hang_job_options(const char *verdict)
{
    return g_str_has_prefix(verdict, "proven") ? "" : KILL_WHEN_QUIET;
}

void hang_job_build(const char *mpi, const char *name)
{
    g_autofree char *program = g_strjoin(".", name, mpi, NULL);
    if (!g_file_test(program, G_FILE_TEST_EXISTS)) {
        shell_ok("mpicc.%s -D_GNU_SOURCE -g -pthread \"$FIXTURES/%s.c\" -o %s", mpi, name, program);
    }
}

Output *hang_job_run(const char *options, const char *launch_format, ...)
{
    va_list args;
    va_start(args, launch_format);
    g_autofree char *launch = g_strdup_vprintf(launch_format, args);
    va_end(args);
    return shell(RUN, options, launch);
}

char *hang_job_query(const char *filter)
{
    return g_strchomp(shell_output("jq -rc '%s' out/report.json", filter));
}

void assert_hang(const Output *job, const char *verdict, const char *regex)
{
    if (job->status != 124) {
        g_error("status %d, where a hung job gives 124:\n%s%s", job->status, job->out, job->err);
    }
    g_auto(GStrv) words = g_regex_split_simple("\\s+", job->err, 0, 0);
    g_autofree char *text = g_strjoinv(" ", words);
    g_autofree char *actual = hang_job_query("\"\\(.verdict.certainty) \\(.verdict.kind)\"");
    if (!g_str_equal(actual, verdict)) {
        g_error("a %s, where a %s is right:\n%s", actual, verdict, job->err);
    }
    assert_matches(text, regex);
    g_autofree char *outcome = hang_job_query(".outcome");
    g_assert_cmpstr(outcome, ==, "hang");
}

void assert_culprit(const char *ranks, const char *file, const char *mark)
{
    g_autofree char *line =
        g_strchomp(shell_output("sed -n '/at: %s$/=' \"$FIXTURES/%s\"", mark, file));
    g_autofree char *expected = g_strdup_printf("%s %s:%s", ranks, file, line);
    g_autofree char *actual =
        hang_job_query(".verdict.culprits[] | \"\\(.ranks) \\(.file / \"/\" | last):\\(.line)\"");
    g_assert_cmpstr(actual, ==, expected);
}

void assert_finished(const Output *job)
{
    if (job->status != 0) {
        g_error("status %d from a correct program:\n%s%s", job->status, job->out, job->err);
    }
    assert_lacks(job->err, "Deadlock");
    g_autofree char *outcome = hang_job_query(".outcome");
    g_assert_cmpstr(outcome, ==, "finished");
}

Job *hang_job_start(const char *options, const char *launch_format, ...)
{
    va_list args;
    va_start(args, launch_format);
    g_autofree char *launch = g_strdup_vprintf(launch_format, args);
    va_end(args);
    return job_start(RUN, options, launch);
}

pid_t hang_job_await_ready(const Job *job)
{
    job_await_output(job, "ready ", 1);
    g_autofree char *output = job_output(job);
    return (pid_t)strtol(strstr(output, "ready ") + strlen("ready "), NULL, 10);
}

void assert_failure(const char *kinds, const char *summary_regex)
{
    g_autofree char *summary = hang_job_query(".verdict.summary");
    if (!g_regex_match_simple(summary_regex, summary, G_REGEX_MULTILINE, 0)) {
        g_autofree char *whole =
            shell_output("\"$BUILD/rankle\" show --all-frames out/report.json");
        g_test_message("%s", whole);
    }
    assert_matches(summary, summary_regex);
    assert_jq("out/report.json", ".outcome + \" \" + .verdict.kind", kinds);
}
