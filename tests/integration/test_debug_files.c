/* Wherever a program's files and debug information are, or have gone, `rankle stacks` finds them.
 */
#include "support/look.h"

#define BUILD_CHAIN "-g -O2 -o chain " CHAIN_SOURCES
#define SPLIT_OFF " && objcopy --only-keep-debug chain chain.debug && strip chain"
#define LINK " && objcopy --add-gnu-debuglink=chain.debug chain"
#define SHARE " && cp chain twin && dwz -m common.debug "
#define BUILD_ID_PATH                                                                              \
    "p=$(readelf -n chain | sed -nE 's|.*Build ID: (..)(.*)|debug/.build-id/\\1/\\2.debug|p')"

typedef struct {
    const char *name, *build;
    const char *proof; // A section that shows that the build is what it is meant to be.
} Layout;

static const Layout layouts[] = {
    {"debuglink", "gcc " BUILD_CHAIN SPLIT_OFF LINK, ".gnu_debuglink"},
    {"debuglink-folder", "gcc " BUILD_CHAIN SPLIT_OFF LINK " && mkdir .debug && mv *.debug .debug",
     ".gnu_debuglink"},
    {"debuglink-no-build-id", "gcc -Wl,--build-id=none " BUILD_CHAIN SPLIT_OFF LINK,
     ".gnu_debuglink"},
    {"compressed", "gcc -gz=zlib " BUILD_CHAIN, " C "},
    {"compressed-gnu", "gcc -gz=zlib-gnu " BUILD_CHAIN, ".zdebug_info"},
    {"dwz-relative", "gcc " BUILD_CHAIN SHARE "-r chain twin", ".gnu_debugaltlink"},
    {"dwz-absolute", "gcc " BUILD_CHAIN SHARE "-M $PWD/common.debug chain twin" SPLIT_OFF LINK,
     ".gnu_debuglink"},
    {"split-gcc", "gcc -gsplit-dwarf " BUILD_CHAIN, ".debug_addr"},
    {"split-gcc-dwarf-4", "gcc -gsplit-dwarf -gdwarf-4 " BUILD_CHAIN, ".debug_addr"},
    {"split-clang", "clang -gsplit-dwarf " BUILD_CHAIN, ".debug_addr"},
};

// Each test builds in ./work, which holds nothing of the last one's.
#define IN_NEW_FOLDER "rm -rf work && mkdir work && cd work && "

static void test_layout(gconstpointer data)
{
    const Layout *layout = data;
    g_autofree char *sections =
        shell_output(IN_NEW_FOLDER "%s && readelf -SW chain", layout->build);
    assert_contains(sections, layout->proof);
    g_autoptr(Job) job = parked(job_start("work/chain"), 1);
    look(job, "");
    assert_calls(CHAIN);
    assert_jq(LOOK, "[.stacks[0].frames[] | select(.inlined and .source) | .language, .line]",
              "[\"c\",20,\"c\",14]");
    release(job);
}

typedef struct {
    const char *name, *build;
    const char *names, *notes; // What is left, or NULL if it may be all; a regex for the reason.
} Loss;

#define NO_LINES "^chain has no line tables; build it with -g, or install its debug package$"

#define ZSTD "^chain .*zstd.*-gz=zlib$"

static const Loss losses[] = {
    {"stripped", "gcc -s " BUILD_CHAIN, "? > ? > ? > ?", NO_LINES},
    {"stale-debuglink",
     "gcc " BUILD_CHAIN SPLIT_OFF LINK " && gcc -g -O0 -o chain.debug " CHAIN_SOURCES,
     "? > ? > ? > ?", NO_LINES},
    {"mini-debug-info",
     "gcc " BUILD_CHAIN SPLIT_OFF " && strip -g chain.debug && xz chain.debug && "
     "objcopy --add-section .gnu_debugdata=chain.debug.xz chain",
     CHAIN_SYMBOLS, NO_LINES},
    {"lost-dwo", "gcc -gsplit-dwarf " BUILD_CHAIN " && rm *.dwo", CHAIN_SYMBOLS,
     "^chain needs .*\\.dwo, which is missing"},
    {"lost-dwz", "gcc " BUILD_CHAIN SHARE "-r chain twin && rm common.debug",
     "main > chain_enter > ? > ? > hidden_step > park",
     "^chain needs common.debug, which is missing"},
    // Whether these can be read depends on how elfutils was built.
    {"zstd-separate",
     "gcc " BUILD_CHAIN SPLIT_OFF " && objcopy --compress-debug-sections=zstd chain.debug" LINK,
     NULL, ZSTD},
    {"zstd", "gcc " BUILD_CHAIN " && objcopy --compress-debug-sections=zstd chain", NULL, ZSTD},
};

static void test_loss(gconstpointer data)
{
    const Loss *loss = data;
    shell_ok(IN_NEW_FOLDER "%s", loss->build);
    g_autoptr(Job) job = parked(job_start("work/chain"), 1);
    look(job, "");
    g_autofree char *names = jq(LOOK, NAMES_IN("chain"));
    if (!loss->names && g_str_equal(names, CHAIN)) {
        assert_calls(CHAIN);
    } else {
        g_assert_cmpstr(names, ==, loss->names ? loss->names : CHAIN_SYMBOLS);
        assert_jq_matches(LOOK, NOTES, loss->notes);
    }
    release(job);
}

static void test_stripped_library(void)
{
    shell_ok(IN_NEW_FOLDER BUILD_WITH_LIBRARY " && strip libchain.so");
    g_autoptr(Job) job = parked(job_start("work/chain"), 1);
    look(job, "");
    assert_calls("main");
    // The static function must not borrow the name of the exported one before it.
    assert_jq(LOOK, NAMES_IN("libchain.so"), "chain_enter > ? > park");
    release(job);
}

#define REPLACE "gcc -g -O0 -o new " CHAIN_SOURCES " && mv new "

typedef struct {
    const char *name, *command;
    const char *loss; // What an ordinary user is told; NULL if nothing is lost.
} Change;

static const Change changes[] = {
    {"program-deleted", "rm chain"},
    {"program-replaced", REPLACE "chain"},
    {"library-copied-anew", "cp libchain.so new && mv new libchain.so"},
    {"library-moved", "mv libchain.so libchain.so.old"},
    {"library-deleted", "rm libchain.so", "libchain.so was deleted after it was loaded"},
    {"library-replaced", REPLACE "libchain.so", "libchain.so was replaced after it was loaded"},
};

static void test_change(gconstpointer data)
{
    const Change *change = data;
    const char *user = as_ordinary_user();
    g_autofree char *rankle = g_strconcat(user, " ./rankle", NULL);
    shell_ok(IN_NEW_FOLDER BUILD_WITH_LIBRARY " && chmod -R a+rX .");
    g_autoptr(Job) job = parked(job_start("%s work/chain", user), 1);
    shell_ok("cd work && %s && chmod -R a+rX .", change->command);

    look_with(rankle, job, "");
    if (change->loss) {
        assert_jq(LOOK, NAMES_IN("libchain.so"), "chain_enter > ? > park");
        assert_jq(LOOK, CALLS_OF(".stacks[0]"), "main");
        assert_jq_matches(LOOK, NOTES, change->loss);
    } else {
        assert_calls(CHAIN);
    }
    if (geteuid() == 0) { // Root can open a file that has no name any more.
        look(job, "");
        assert_calls(CHAIN);
    }
    release(job);
}

// Two builds under one path, as when a job starts while its program is being rebuilt.
static void test_two_builds(void)
{
    shell_ok(IN_NEW_FOLDER "gcc -O2 -o chain " CHAIN_SOURCES);
    g_autoptr(Job) older = parked(job_start("work/chain"), 1);
    shell_ok("cd work && " REPLACE "chain");
    g_autoptr(Job) newer = parked(job_start("work/chain"), 1);
    g_autofree char *first = g_strdup_printf("%d", older->pid);
    look(newer, first);
    assert_jq(LOOK, NAMES_IN("chain"), CHAIN_SYMBOLS);
    assert_jq(LOOK, CALLS_OF(".stacks[1]"), CHAIN);
    release(older);
    release(newer);
}

// Quoting a file that was edited after the build would show the wrong line.
static void test_edited_source(void)
{
    shell_ok(IN_NEW_FOLDER "cp $FIXTURES/chain_main.c . && gcc -g -o chain chain_main.c "
                           "$FIXTURES/chain_body.c $FIXTURES/park.c");
    g_autoptr(Job) job = parked(job_start("work/chain"), 1);
    const char *place = ".stacks[0].frames[] | select(.function == \"main\") | [.line, .source]";
    look(job, "");
    assert_jq(LOOK, place, "[6,\"return chain_enter() != 4;\"]");

    shell_ok("sed -i 1d work/chain_main.c && touch -d '1 minute' work/chain_main.c");
    look(job, "");
    assert_jq(LOOK, place, "[6,null]");
    assert_jq_matches(LOOK, NOTES, "chain_main.c has changed since chain was built");
    release(job);
}

static void test_odd_path(void)
{
    shell_ok(IN_NEW_FOLDER "mkdir $'a b\\nc\\xff (deleted)' && cd a* && " BUILD_WITH_LIBRARY
                           " && chmod -R a+rX ..");
    const char *user = as_ordinary_user();
    g_autofree char *rankle = g_strconcat(user, " ./rankle", NULL);
    g_autoptr(Job) job = parked(job_start("%s work/a*/chain", user), 1);
    look_with(rankle, job, "");
    assert_calls(CHAIN);
    release(job);
}

typedef struct {
    const char *name, *build;
    const char *mounts; // Run in the namespace, before ./inside/chain.
} Container;

static const Container containers[] = {
    {"library", BUILD_WITH_LIBRARY, "true"},
    {"debuglink", "gcc " BUILD_CHAIN SPLIT_OFF LINK, "true"},
    {"build-id",
     "gcc " BUILD_CHAIN SPLIT_OFF " && " BUILD_ID_PATH
     " && install -D chain.debug $p && rm *.debug",
     "mount --bind inside/debug /usr/lib/debug"},
    {"dwz", "gcc " BUILD_CHAIN SHARE "-M $SCRATCH/inside/common.debug chain twin", "true"},
};

// Only the rank sees the files. Outside, other programs stand under their names.
static void test_container(gconstpointer data)
{
    const Container *container = data;
    shell_ok(IN_NEW_FOLDER "%s && mkdir -p ../inside && cp /bin/true ../inside/chain && "
                           "cp /bin/true ../inside/libchain.so",
             container->build);
    g_autoptr(Job) job = parked(job_start("unshare -Urm sh -c 'mount -t tmpfs none inside && "
                                          "mv work/* inside && %s && exec inside/chain'",
                                          container->mounts),
                                1);
    look(job, "");
    assert_calls(CHAIN);
    release(job);
}

// Its own ids for its threads are not those that we see.
static void test_pid_namespace(void)
{
    shell_ok(IN_NEW_FOLDER "gcc " BUILD_CHAIN);
    g_autoptr(Job) job = job_start("unshare -Urmpf --mount-proc work/chain");
    g_assert_cmpint(ready_pid(job, 0), ==, 1);
    look(job, "--program chain");
    assert_jq_matches(LOOK, CALLS_OF(".stacks[] | select(.thread == \"main\")"), "^" CHAIN);
    release(job);
}

#define ADD_TABLE(prefix, table, test)                                                             \
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {                                             \
        g_autofree char *path = g_strconcat("/debug-files/" prefix "/", (table)[i].name, NULL);    \
        g_test_add_data_func(path, &(table)[i], (test));                                           \
    }

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    ADD_TABLE("layout", layouts, test_layout)
    ADD_TABLE("loss", losses, test_loss)
    ADD_TABLE("change", changes, test_change)
    ADD_TABLE("container", containers, test_container)
    g_test_add_func("/debug-files/container/pid-namespace", test_pid_namespace);
    g_test_add_func("/debug-files/stripped-library", test_stripped_library);
    g_test_add_func("/debug-files/two-builds", test_two_builds);
    g_test_add_func("/debug-files/edited-source", test_edited_source);
    g_test_add_func("/debug-files/odd-path", test_odd_path);
    return suite_run();
}
