/* `rankle show` on the dumps of PyTorch's flight recorder: made-up ones of NCCL, and in the slow
 * set those that real PyTorch writes with gloo. */
#include "support/python.h"

#define MAKE "python3 -B \"$FIXTURES/flight_dumps.py\""
#define GIST                                                                                       \
    "[.outcome, .verdict.kind, .verdict.cause.kind // empty, (.verdict.culprits[]?.ranks)] | "     \
    "join(\" \")"

static void judge(const char *arguments, const char *gist)
{
    shell_ok("\"$RANKLE\" show --format json -o judged %s", arguments);
    assert_jq("judged", GIST, gist);
}

static void assert_refused(const char *arguments, const char *regex)
{
    g_autoptr(Output) shown = shell("\"$RANKLE\" show %s", arguments);
    g_assert_cmpint(shown->status, ==, 2);
    g_assert_cmpstr(shown->out, ==, "");
    assert_matches(shown->err, regex);
}

typedef struct {
    const char *name, *gist, *words;
} Scene;

static const Scene scenes[] = {
    {"healthy", "running undecided", "ranks 0-3 show no pending operation"},
    {"skipped", "hang stall absent-rank 2", "ranks 0-1,3 wait in all_reduce at träin.py:20"},
    {"wrapped", "hang stall absent-rank 2", "collective 1001 of the default group"},
    {"resized", "hang deadlock size-mismatch 1", "float32 [16] at träin.py:21"},
    {"crossed", "hang deadlock crossed-groups 3", "in group 3"},
    {"chain", "hang stall absent-rank 3", "which waits for rank 3"},
    {"active", "hang stall absent-rank 3", "which waits for rank 3"},
    {"missing", "hang stall absent-rank 2", "rank 2: there is no dump"},
    {"missing_last", "hang stall absent-rank 3", "rank 3: there is no dump"},
    {"batches", "running undecided", "no pending operation"},
    {"batches_active", "running undecided", "no pending operation"},
    {"batches_stuck", "hang stall absent-rank 1", "send of float32 [8] to rank 1"},
    {"failed_gpu", "hang stall gpu-wait 1", "although ranks 0,2-3 have"},
    {"moments", "running progress", "ranks 0-2: the dump is out of date"},
    {"moments_copied", "running undecided", "taken at different moments"},
    {"in_flight", "running progress", "only just been enqueued"},
    {"unmarked", "running undecided", "no pending operation"},
    {"earlier_run", "hang stall absent-rank 2", "rank 2: the dump is of an earlier run"},
};

static void test_scene(gconstpointer data)
{
    const Scene *scene = data;
    shell_ok("rm -rf d j; " MAKE " %s d && " MAKE " %s j json", scene->name, scene->name);
    judge("j", scene->gist);
    judge("d", scene->gist);
    g_autofree char *text = shell_output("COLUMNS=1000 \"$RANKLE\" show d");
    assert_contains(text, scene->words);
}

static void test_forms(void)
{
    static const char *const forms[] = {"0", "1", "3", "4", "5", "twice", "version-1"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        shell_ok("rm -rf d; " MAKE " resized d %s", forms[i]);
        bool has_types = !g_str_equal(forms[i], "version-1");
        shell_ok(has_types ? "true" : MAKE " chain d version-1");
        judge("d", has_types ? "hang deadlock size-mismatch 1" : "hang stall absent-rank 3");
        assert_jq("judged", ".verdict.summary | contains(\"träin.py:20\")", "true");
    }
}

static void test_names(void)
{
    static const char *const names[] = {"_dump_{0}",
                                        "job7_rank{0}_step300.pkl",
                                        "host{1}_nccl_trace_rank_{0}",
                                        "fr.{0}.20250101.pickle",
                                        "host{1}/trace_{0}",
                                        "rank_{0}/dump.pkl"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        shell_ok("rm -rf d; " MAKE " skipped d 2 '%s' && echo 'Rank 2' >d/fault.log && "
                 "echo '{}' >d/config_0.json && printf '\\x80\\x04N.' >d/model_1.pkl && "
                 "mkfifo d/pipe3 && "
                 "echo '{\"distributedInfo\": {\"pg_config\": []}}' >d/profile_0.json",
                 names[i]);
        judge("d", "hang stall absent-rank 2");
    }
    shell_ok("rm -rf d; " MAKE " skipped d && " MAKE " skipped d json 'trace_{0}.json'");
    judge("d", "hang stall absent-rank 2");
    assert_jq("judged", ".verdict.summary | contains(\"träin.py\")", "true");
    judge("d/nccl_trace_rank_[013]", "hang stall absent-rank 2");
    judge("d/trace_0.json", "hang stall absent-rank 1-3");

    shell_ok(MAKE " resized d 2 'again_{0}'; cp d/again_0 nameless; cp d/again_0 pid4711");
    assert_refused("d", "d/again_0 and d/nccl_trace_rank_0 are dumps of the same rank; name");
    judge("d/again_*", "hang deadlock size-mismatch 1");
    assert_refused("nameless", "the name of nameless does not tell whose dump it is");
    assert_refused("pid4711", "is of a job of 4 ranks");
    assert_refused("-o d/again_1 d/again_*", "again_1");
}

static void test_formats(void)
{
    shell_ok("rm -rf d; " MAKE " resized d; for format in dot folded html sarif; do "
             "\"$RANKLE\" show --format $format d >/dev/null || exit 1; done");
    judge("d", "hang deadlock size-mismatch 1");
    shell_ok(DEBIAN_PYTHON " \"$TESTS/support/check_schema.py\" judged");
    shell_ok("diff <(\"$RANKLE\" show d) <(\"$RANKLE\" show judged)");
}

static void test_bad_files(void)
{
    static const char *const damages[][2] = {
        {": >$f", "it is empty"},
        {"truncate -s 1000 $f", "it is cut short"},
        {"truncate -s 1G $f", "it is larger than 256 MiB"},
        {"echo 'Segmentation fault' >$f", "it is damaged before byte 1"},
        {"echo '{\"entries\": [{' >$f", "it is cut short"},
        {"echo '{\"entries\": [{}]}' >$f", "its entry 0 has no operation"},
        {"printf '\\x80\\x02K\\x01.' >$f", "it has no list of entries"},
        {"printf '\\x80\\x02]q\\x00h\\x00a.' >$f", "its entry 0 has no operation"}, // Holds itself.
        {"rm $f; mkfifo $f", "it is not a plain file"},
        {"printf \"cos\\nmkdir\\n(Vran\\ntR.\" >$f", "it would import or call Python code"},
        {"printf '\\x80\\x04\\x8c\\x02os\\x8c\\x05mkdir\\x93\\x8c\\x03ran\\x85R.' >$f",
         "it would import or call Python code, at byte 13"},
    };
    shell_ok("rm -rf d; " MAKE " skipped d");
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        shell_ok("rm -rf e; cp -r d e; f=e/nccl_trace_rank_1; %s", damages[i][0]);
        g_autofree char *regex = g_strdup_printf(
            "e/nccl_trace_rank_1 cannot be read .*: %s.*move it away .* rank 1", damages[i][1]);
        assert_refused("e", regex);
    }
    g_assert_false(g_file_test("ran", G_FILE_TEST_EXISTS));
    shell_ok("rm -rf e; mkdir e; echo '{\"pg_config\": {}, \"version\": \"2.4\"}' >e/trace_0");
    assert_refused("e", "has no entries.*TORCH_FR_BUFFER_SIZE=2000");
}

static void assert_quotes(const char *folder, const char *mark)
{
    g_autofree char *text = shell_output("COLUMNS=1000 \"$RANKLE\" show %s", folder);
    assert_contains(text, mark);
}

static void test_gloo(gconstpointer release)
{
    shell_ok("rm -rf store; for rank in 0 1 2; do TORCH_FR_BUFFER_SIZE=2000 " TOOLS
             "/%s/bin/python -B \"$FIXTURES/torch_dumps.py\" $rank & done; wait",
             (const char *)release);
    // As if they had been copied later.
    shell_ok("touch -d '+1 hour' pair*/*");
    for (const char *const *form = (const char *[]){"", ".json", NULL}; *form; form++) {
        g_autofree char *healthy = g_strconcat("healthy", *form, NULL),
                        *moments = g_strconcat("moments", *form, NULL),
                        *pair = g_strconcat("pair", *form, NULL),
                        *timeout = g_strconcat("timeout", *form, NULL);
        shell_ok("\"$RANKLE\" show --format json -o judged %s", healthy);
        assert_jq("judged", "[.outcome, .verdict.culprits[]?.ranks] | join(\" \")", "running");
        shell_ok("\"$RANKLE\" show --format json -o judged %s", moments);
        assert_jq("judged", "[.outcome, .unreached[].ranks] | join(\" \")", "running 0-1");
        judge(pair, "hang stall absent-rank 2");
        judge(timeout, "hang stall absent-rank 1");
    }
    assert_quotes("pair", "# at: pair");
    assert_quotes("timeout", "# at: timeout");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(scenes) : 8); i++) {
        g_autofree char *path = g_strconcat("/scene/", scenes[i].name, NULL);
        g_test_add_data_func(path, &scenes[i], test_scene);
    }
    g_test_add_func("/forms", test_forms);
    g_test_add_func("/names", test_names);
    g_test_add_func("/formats", test_formats);
    g_test_add_func("/bad-files", test_bad_files);
    if (g_test_slow()) {
        g_test_add_data_func("/gloo/newest", "torch", test_gloo);
        g_test_add_data_func("/gloo/2.8", "torch-2.8", test_gloo);
    }
    return suite_run();
}
