/* Runs every folder of tests/cases against its case.json. That folder's README has the keys. */
#include "support/hang_job.h"
#include "support/python.h"

#include <jansson.h>
#include <string.h>

#define CASE "case/case.json"
#define REPORT "case/out/report.json"

#define JQ_RANKS                                                                                   \
    "def ranks: split(\",\")[] | split(\"-\") | map(tonumber) | range(.[0]; .[-1] + 1);"
#define JQ_FILE "def name: .file // \"\" | sub(\".*/\"; \"\");"
#define JQ_WORDS                                                                                   \
    JQ_FILE                                                                                        \
    ".verdict | [.summary, .advice // empty, (.details[] | \"\\(.text) \\(name):\\(.line)\")]"     \
    " | join(\" \")"
// A proof gets no short --hang-after: on a busy machine, the likely verdict would come first.
#define JQ_OPTIONS                                                                                 \
    ".options // if .certainty == \"proven\" then \"\" elif has(\"status\") "                      \
    "then \"--hang-after 3s\" else \"" KILL_WHEN_QUIET "\" end"

typedef struct {
    char *name;
    const char *mpi;
} Case;

static void case_free(gpointer data)
{
    g_free(((Case *)data)->name);
    g_free(data);
}

static Output *run(const Case *each)
{
    return shell(
        "rm -rf case && cp -r \"$TESTS/cases/%s\" case && cd case && export MPICC=mpicc.%s "
        "MPICXX=mpicxx.%s MPIFC=mpif90.%s MPIRUN=mpirun.%s PYTHON=" TOOLS "/torch/bin/python "
        "TORCHRUN=" TOOLS "/torch/bin/torchrun GLOO_SOCKET_IFNAME=lo && "
        "options=$(jq -r '" JQ_OPTIONS "' case.json) && "
        "eval \"$(jq -r '.build, .before // empty' case.json)\" && "
        "eval '\"$RANKLE\"' run $options --dir out -- \"$(jq -r .launch case.json)\"",
        each->name, each->mpi, each->mpi, each->mpi, each->mpi);
}

// Returns the value of @key in the case, or NULL.
static char *expect(const char *key)
{
    g_autofree char *filter = g_strdup_printf(".%s // empty", key);
    g_autofree char *value = jq(CASE, filter);
    return *value ? g_steal_pointer(&value) : NULL;
}

static void check(const Output *job, bool holds, const char *key, const char *actual)
{
    if (!holds) {
        g_autofree char *expected = expect(key);
        g_error("%s is %s, but the run gave %s:\n%s%s", key, expected, actual, job->out, job->err);
    }
}

static void check_value(const Output *job, const char *key, const char *filter)
{
    g_autofree char *expected = expect(key);
    g_autofree char *actual = expected ? jq(REPORT, filter) : NULL;
    check(job, g_strcmp0(actual, expected) == 0, key, actual);
}

static void check_pattern(const Output *job, const char *key, const char *text, bool is_wanted)
{
    g_autofree char *pattern = expect(key);
    check(job, !pattern || g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0) == is_wanted,
          key, text);
}

// A case that has a status ends as it does without Rankle.
static void check_end(const Output *job)
{
    g_autofree char *status = expect("status"), *outcome = expect("outcome");
    g_autofree char *actual = g_strdup_printf("%d", job->status);
    check(job, status ? g_str_equal(actual, status) : job->status != 0, "status", actual);
    check_pattern(job, "must_print", job->out, true);
    if (g_strcmp0(outcome, "finished") == 0) {
        assert_lacks(job->err, "Deadlock (proven)");
    }
}

static void test_case(gconstpointer data)
{
    g_autoptr(Output) job = run(data);
    check_end(job);
    check_value(job, "outcome", ".outcome");
    check_value(job, "certainty", ".verdict.certainty");
    check_value(job, "cause", ".verdict.cause.kind");
    check_value(job, "culprit_ranks", JQ_RANKS "[.verdict.culprits[].ranks | ranks] | sort");
    check_value(job, "culprit_file", JQ_FILE "[.verdict.culprits[] | name] | unique[]");
    check_value(job, "culprit_line", "[.verdict.culprits[].line] | unique[]");
    g_autofree char *must_say = expect("must_say"), *must_not_say = expect("must_not_say");
    g_autofree char *words = must_say || must_not_say ? jq(REPORT, JQ_WORDS) : NULL;
    check_pattern(job, "must_say", words, true);
    check_pattern(job, "must_not_say", words, false);
}

static bool lists(const json_t *list, const char *mpi)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (g_strcmp0(json_string_value(json_array_get(list, i)), mpi) == 0) {
            return true;
        }
    }
    return false;
}

static bool runs_under(const json_t *keys, const char *mpi)
{
    const json_t *mpis = json_object_get(keys, "mpis"), *quick = json_object_get(keys, "quick");
    bool is_usual = g_str_equal(mpi, "openmpi");
    if (!g_test_slow()) {
        return quick ? lists(quick, mpi) : mpis ? lists(mpis, mpi) : is_usual;
    }
    // What is not built with MPI has no MPI, or has mpi4py's.
    const char *build = json_string_value(json_object_get(keys, "build"));
    return mpis ? lists(mpis, mpi) : is_usual || (build && strstr(build, "$MPI"));
}

static void add_case(const char *name)
{
    static const char *const mpis[] = {"openmpi", "mpich"};
    g_autofree char *file = g_build_filename(g_getenv("TESTS"), "cases", name, "case.json", NULL);
    json_error_t error;
    json_t *keys = json_load_file(file, 0, &error);
    if (!keys) {
        g_error("%s: %s", file, error.text);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(mpis); i++) {
        if (runs_under(keys, mpis[i])) {
            g_autofree char *path = g_strdup_printf("/%s/%s", name, mpis[i]);
            Case each = {g_strdup(name), mpis[i]};
            g_test_add_data_func_full(path, g_memdup2(&each, sizeof each), test_case, case_free);
        }
    }
    json_decref(keys);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_autofree char *listing =
        g_strchomp(shell_output("cd \"$TESTS/cases\" && ls -d */ | tr -d /"));
    g_auto(GStrv) names = g_strsplit(listing, "\n", -1);
    for (char **name = names; *name; name++) {
        add_case(*name);
    }
    return suite_run();
}
