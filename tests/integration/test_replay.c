/* `rankle record` and `rankle replay`, in all but MPI's calls and going backwards: the log, a
 * rank's other input, and the safety of the original files. */
#include "front_end/replay/log_file.h"
#include "support/look.h"
#include "support/shell.h"

#include <glib/gstdio.h>

#define RECORD "\"$RANKLE\" record --ranks 0 --dir logs "
#define REPLAY "TMPDIR=$PWD/tmp \"$RANKLE\" replay --batch -ex continue "
#define SHOWN "sed -n 's/^\\(<a> \\)\\?= /= /p'"
#define MAKE_INPUT "mkdir in && seq 20000 >in/numbers && echo word >in/word"
#define SNAPSHOT(folders)                                                                          \
    "find " folders " -printf '%%p %%m %%s %%T@ %%C@\\n' -type f -exec cat {} + | cksum"

// Each test has a folder of its own, with the fixture @source built as "app".
static void begin(const char *compiler, const char *source)
{
    static char *scratch;
    scratch = scratch ? scratch : g_get_current_dir();
    g_autofree char *folder = g_build_filename(scratch, "test-XXXXXX", NULL);
    g_assert_no_errno(g_chdir(g_mkdtemp(folder)));
    shell_ok("mkdir tmp && %s -g -D_GNU_SOURCE \"$FIXTURES/%s\" -o app", compiler, source);
}

static void assert_same_lines(const char *replayed)
{
    g_autofree char *expected = shell_output(SHOWN " recorded");
    g_autofree char *actual = shell_output(SHOWN " %s", replayed);
    g_assert_cmpstr(actual, ==, expected);
}

static void assert_stops_at(const char *text, const char *source, const char *mark)
{
    g_autofree char *line =
        shell_output("grep -n 'at: %s$' \"$FIXTURES/%s\" | cut -d: -f1", mark, source);
    g_autofree char *place = g_strdup_printf("%s:%s", source, g_strchomp(line));
    assert_contains(text, place);
}

static void record_inputs(void)
{
    shell_ok(MAKE_INPUT " && echo typed | SETTING=on TZ=Asia/Tokyo " RECORD
                        "-- ./app 'a b' >recorded 2>said && rm -r in && mv out original");
}

static void test_inputs(gconstpointer data)
{
    const char *const *language = data;
    begin(language[0], language[1]);
    record_inputs();
    shell_ok(REPLAY "logs >replayed && grep -q 'Exited with status 0' replayed && test ! -e out");
    assert_same_lines("replayed");
    shell_ok("diff -r original \"$(echo tmp/rankle-replay-*/1)$PWD/out\" && "
             "test -z \"$(find tmp -name numbers)\"");
}

static void test_rebuilt_and_moved(void)
{
    begin("gcc -O2 -D_FORTIFY_SOURCE=2", "replay_inputs.c");
    record_inputs();
    g_autofree char *said = shell_output("cat said; stat -c %%a logs logs/rank-0.log");
    assert_matches(said, "rank 0 starts a child process \\(system\\)");
    assert_matches(said, "the log of rank 0 has [0-9.]+ KiB: logs/rank-0.log");
    assert_contains(said, "rankle replay logs\n700\n600\n");

    g_autoptr(Output) missing = shell("rm app; " REPLAY "logs");
    g_assert_cmpint(missing->status, ==, 2);
    assert_matches(missing->err, "there is no program .*/app; .*--program");
    shell_ok(
        "mv logs 'l\303\266 gs' && gcc -g -D_GNU_SOURCE -DPRINTS \"$FIXTURES/replay_inputs.c\" "
        "-o rebuilt && " REPLAY "'l\303\266 gs' --rank 0 --program rebuilt >replayed && "
        "grep -q 'an added print' replayed && test ! -e notes && test $(wc -l <children) = 1 && "
        "test -s \"$(echo tmp/rankle-replay-*/1)$PWD/notes\"");
    assert_same_lines("replayed");

    g_autofree char *diverged = shell_output(
        "gcc -g -D_GNU_SOURCE -DOTHER_FILE \"$FIXTURES/replay_inputs.c\" -o other && " REPLAY
        "-ex continue l*gs --program ./other");
    assert_matches(diverged, "(?s)(Diverged from the record in open, called by show_files.*"
                             "Its name is 'in/other', and was 'in/numbers'.*Likely reason: .*){2}");
    assert_stops_at(diverged, "replay_inputs.c", "other");
}

static void test_added_units(void)
{
    begin("gfortran", "replay_inputs.F90");
    record_inputs();
    shell_ok("gfortran -g -DPRINTS \"$FIXTURES/replay_inputs.F90\" -o app && " REPLAY
             "logs >replayed && "
             "cd \"$(echo tmp/rankle-replay-*/1)$PWD\" && grep -q added notes && grep -q another "
             "fort.21");
    assert_same_lines("replayed");
}

static void test_with_heap(void)
{
    begin("gcc", "replay_inputs.c");
    record_inputs();
    shell_ok(REPLAY "logs --heap >replayed");
    assert_same_lines("replayed");
}

static void test_crash(void)
{
    begin("gcc", "replay_ends.c");
    g_autoptr(Output) job = shell(RECORD "-- ./app 5000 crash >recorded");
    g_assert_cmpint(job->status, ==, 128 + SIGSEGV);
    assert_contains(job->err, "died of SIGSEGV");
    g_autofree char *text =
        shell_output("test -s logs/report.json && " REPLAY "logs | tee replayed");
    assert_contains(text, "SIGSEGV");
    assert_stops_at(text, "replay_ends.c", "crash");
    assert_same_lines("replayed");
    shell_ok("rmdir tmp");
}

static void test_killed(void)
{
    begin("gcc", "replay_ends.c");
    shell_ok("mkfifo input; exec 3<>input; " RECORD "-- ./app 100 wait <&3 >recorded & "
             "until test -s recorded; do sleep 0.01; done; "
             "kill -KILL $(cut -d' ' -f3 recorded); ! wait $!");
    g_autofree char *text = shell_output(REPLAY "logs | tee replayed");
    assert_matches(text, "(?s)End of the log in read, called by main.*was killed");
    assert_stops_at(text, "replay_ends.c", "wait");
    assert_same_lines("replayed");
}

static void assert_recording_stops(const char *record, const char *reason)
{
    g_autofree char *said = shell_output("rm -rf logs; %s -- ./app 100000 2>&1", record);
    assert_matches(said, "^= [0-9]+");
    assert_contains(said, reason);
    g_autofree char *text = shell_output(REPLAY "logs");
    assert_contains(text, "End of the log in clock_gettime");
    assert_contains(text, reason);
}

static void test_no_room(void)
{
    begin("gcc", "replay_ends.c");
    assert_recording_stops(RECORD "--max-size 1M", "at --max-size");
    shell_ok("size=$(stat -c %%s logs/rank-0.log); ((size <= 1 << 20 && size > 1000000))");
    assert_recording_stops("ulimit -f 1000; " RECORD, "`ulimit -f` was reached");
}

static void test_full_disk(void)
{
    begin("gcc", "replay_ends.c");
    assert_recording_stops(
        "mkdir small; unshare -rm sh -c 'mount -t tmpfs -o size=1m none small && "
        "\"$@\" && cp -r small logs' - \"$RANKLE\" record --ranks 0 --dir small",
        "the disk was nearly full");
}

static void test_limits(void)
{
    begin("gcc -pthread", "replay_ends.c");
    g_autofree char *said = shell_output(RECORD "-- ./app 1 limits 2>&1 >recorded");
    assert_matches(said, "(?s)rank 0 starts threads.*rank 0 calls time in another thread.*"
                         "rank 0 sets a timer.*rank 0 opens a socket.*rank 0 shares memory");
    g_autofree char *text = shell_output(REPLAY "logs | tee replayed");
    assert_matches(text, "(?s)It starts threads.*Cannot replay in shmat");
    assert_stops_at(text, "replay_ends.c", "shared");
    assert_same_lines("replayed");
}

static void test_unlogged_input(void)
{
    begin("gcc", "unlogged_input.c");
    g_autofree char *plain = shell_output(RECORD "-- ./app 2>&1 && " REPLAY "logs");
    assert_lacks(plain, "has code");
    shell_ok("rm -r logs && gcc -DINPUT -O2 \"$FIXTURES/unlogged_input.c\" -o app");
    g_autofree char *said = shell_output(RECORD "-- ./app 2>&1");
    assert_matches(said, "rank 0 has code in count_cycles of app that .*rdtsc.*\n"
                         ".* in draw of app .*rdrand.*\n.* in ask_kernel of app .*system call");
    // A rebuild may have it in a stripped library.
    shell_ok("gcc -DINPUT -Dmain=other -shared -fPIC -s -fvisibility=hidden "
             "\"$FIXTURES/unlogged_input.c\" -o libclock.so && gcc \"$FIXTURES/unlogged_input.c\" "
             "-Wl,--no-as-needed \"$PWD/libclock.so\" -o app");
    g_autofree char *text = shell_output(REPLAY "logs");
    assert_contains(text, "It has code in libclock.so that reads the cycle counter");
}

static void test_input_in_thread(void)
{
    begin("gcc -pthread", "replay_ends.c");
    g_autofree char *text = shell_output(RECORD "-- ./app 1 thread 2>&1; " REPLAY "logs");
    assert_matches(text, "(?s)rank 0 calls open in another thread.*Cannot replay in open");
    assert_stops_at(text, "replay_ends.c", "thread");
}

static void test_first_and_last_call(void)
{
    begin("gcc", "replay_ends.c");
    g_autofree char *text = shell_output(
        RECORD "-- ./app 0 limits; for kind in EARLY EXITS; do "
               "gcc -g -D$kind \"$FIXTURES/replay_ends.c\" -o app && " REPLAY "logs; done");
    assert_lacks(text, "SIGTRAP");
    assert_matches(text, "(?s)Diverged from the record in access.*"
                         "Diverged from the record in exit.*called socket here.*threads race");
    assert_stops_at(text, "replay_ends.c", "early");
    assert_stops_at(text, "replay_ends.c", "exit");
}

static void test_no_wrong_data(gconstpointer data)
{
    const char *const *scenario = data;
    begin("gcc -pthread", "replay_traps.c");
    g_autofree char *text = shell_output(
        "seq 9999 | tee a >b && " RECORD
        "-- ./app %s 2>&1 >recorded && grep -q went.on recorded && "
        "gcc -g -pthread -D_GNU_SOURCE -DCHANGE=1 \"$FIXTURES/replay_traps.c\" -o app && " REPLAY
        "logs",
        scenario[0]);
    assert_matches(text, scenario[1]);
    assert_lacks(text, "went on");
}

static void add_wrong_data_tests(void)
{
    static const char *const scenarios[][2] = {
        {"stream", "(?s)Diverged from the record in read.*file is 'b', and was 'a'"},
        {"jump", "(?s)rank 0 jumps out of a call.*End of the log in read"},
        {"read", "file is 'b', and was 'a'"},
        {"pread", "file is 'a, byte 1', and was 'a, byte 0'"},
        {"mmap", "file is 'b, byte 0', and was 'a, byte 0'"},
        {"mremap", "(?s)rank 0 calls mremap.*Cannot replay in mremap"},
        {"thread", "(?s)rank 0 calls mmap in another thread.*Cannot replay in mmap"},
        {"wordexp", "(?s)rank 0 calls wordexp.*Cannot replay in wordexp"},
        {"timer", "Likely reason: a timer was added"},
        {"handler", "(?s)End of the log in read.*did not return in the recorded rank"},
    };
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(scenarios) : 2); i++) {
        g_autofree char *path = g_strconcat("/no-wrong-data/", scenarios[i][0], NULL);
        g_test_add_data_func(path, scenarios[i], test_no_wrong_data);
    }
}

static void assert_refused(const char *command, int status, const char *regex)
{
    g_autoptr(Output) output = shell("%s", command);
    assert_matches(output->err, regex);
    g_assert_cmpint(output->status, ==, status);
}

static void test_choice_of_ranks(void)
{
    begin("gcc", "replay_ends.c");
    g_autofree char *said = shell_output("\"$RANKLE\" record --ranks 1,3,7 --dir logs -- "
                                         "mpirun.mpich -n 4 ./app 1 2>&1; ls logs | grep rank");
    assert_matches(said, "(?s)no log of rank 7, since the job's last rank is 3.*"
                         "--rank R\nrank-1.log\nrank-3.log\n\\z");
    assert_refused(REPLAY "logs", 2, "has logs of ranks 1,3; name one with --rank");
    g_autofree char *text = shell_output("\"$RANKLE\" replay logs --rank 3 --batch -ex where "
                                         "-ex continue -ex run");
    assert_matches(text, "(?s)\\[3] At the start.*(\\[3] Exited with status 0.*){2}");
    assert_contains(text, "(replay)");
    assert_refused(REPLAY "logs/rank-1.log --rank 3", 2, "is the log of rank 1");
    shell_ok("cp logs/rank-1.log first && \"$RANKLE\" record --ranks 1 --dir logs -- "
             "mpirun.mpich -n 2 ./app 1 2>&1 | grep -q 'replay logs/rank-1.2.log' && "
             "cmp first logs/rank-1.log");
    assert_refused(REPLAY "logs --rank 1", 2,
                   "recorded 2 times.*rank-1.log \\(app, .*rank-1.2.log");
    assert_refused(REPLAY "tmp", 2, "has no log");
    assert_refused("\"$RANKLE\" record -- ./app 1", 125, "say which ranks");
    assert_refused("\"$RANKLE\" record --ranks '' -- ./app 1", 125, "say which ranks");
    assert_refused(RECORD "--max-size 5x -- ./app 1", 125, "'5x' is not a size");
}

static void test_script(void)
{
    begin("gcc", "replay_ends.c");
    g_autofree char *logs = shell_output(
        "printf '#!/bin/sh\\nmkdir -p made; exec prlimit --core=0 ./app 1' >rank; chmod +x "
        "rank; " RECORD "-- sh -c 'date; mpirun.mpich -n 2 ./rank; ls' >&2; ls logs | grep rank");
    g_assert_cmpstr(logs, ==, "rank-0.log\n");
    g_autofree char *text = shell_output(REPLAY "logs");
    assert_matches(text, "(?s)Replaying rank 0 of [^ ]*/app,.*Exited with status 0");
}

static void test_other_ranks_are_left_alone(void)
{
    begin("gcc", "replay_ends.c");
    g_autofree char *maps = shell_output(
        "echo 'int system(const char *); int main(void) { return system(\"echo $PMI_RANK "
        "$(grep -c replay.so /proc/$PPID/maps /proc/$$/maps -h)\"); }' | gcc -x c - -o maps; "
        "\"$RANKLE\" record --ranks 1 --dir logs -- mpirun.mpich -n 2 ./maps | sort");
    assert_matches(maps, "^0 0 0\n1 [1-9] 0\n\\z");
}

static void assert_harmless(const char *prefix, const char *note)
{
    g_autofree char *before = shell_output(SNAPSHOT("kept logs"));
    g_autofree char *text = shell_output(
        "%s sleep 300 >&- 2>&- & trap 'kill $!' EXIT; "
        "gcc -g -D_GNU_SOURCE -DBYSTANDER=$! \"$FIXTURES/replay_harm.c\" -o harm && "
        "HOME=$PWD TMPDIR=$PWD/tmp %s ./rankle replay --batch -ex continue logs --program harm "
        "9>>kept/file && kill -0 $!",
        g_str_has_prefix(prefix, "setpriv") ? prefix : "", prefix);
    assert_contains(text, note);
    assert_lacks(text, "harm: ");
    assert_matches(text, "(?s)tried.*tried");
    g_autofree char *after = shell_output(SNAPSHOT("kept logs"));
    g_assert_cmpstr(after, ==, before);
}

static void test_originals_are_safe(gconstpointer is_ordinary)
{
    begin("gcc", "replay_harm.c");
    shell_ok("mkdir -p kept/empty && echo data >kept/file && " RECORD "-- ./app && "
             "cp \"$RANKLE\" \"$BUILD\"/librankle-*.so .");
    if (is_ordinary) {
        shell_ok("chmod 711 ..; test $UID != 0 || chown -R 65534:65534 .");
        assert_harmless(as_ordinary_user(), "Replaying rank 0");
        return;
    }
    assert_harmless("", "Replaying rank 0");
    assert_harmless("./app", "are not kept, since this kernel has no Landlock");
    assert_refused("./app - ./rankle replay logs", 2, "will not confine the replay");
}

static void test_python(void)
{
    begin("gcc", "replay_ends.c");
    shell_ok("echo word >input && " RECORD "-- /usr/bin/python3 -c 'import os, random, subprocess, "
             "time; print(\"=\", open(\"input\").read().strip(), random.random(), time.time(), "
             "hash(\"a\"), subprocess.check_output([\"date\", \"+%%N\"]))' >recorded && rm input "
             "&& " REPLAY "logs >replayed");
    assert_same_lines("replayed");
}

// The rank has one processor, and the replay has all.
static void test_late_openmp(void)
{
    begin("gcc", "replay_ends.c");
    shell_ok(
        "unset OMP_NUM_THREADS; for library in libgomp.so.1 libomp.so.5; do rm -rf logs; "
        "taskset -c $(cut -d' ' -f39 /proc/self/stat) " RECORD "-- /usr/bin/python3 -c "
        "\"import ctypes; print('=', ctypes.CDLL('$library').omp_get_max_threads())\" && " REPLAY
        "logs >replayed && grep -q '= 1$' replayed || exit; done");
}

static void test_saved_sample(void)
{
    begin("gcc", "../logs/1/sample.c");
    g_autofree char *text = shell_output(REPLAY "\"$TESTS/logs/1\" --program app | " SHOWN);
    g_assert_cmpstr(text, ==, "= hello 5 argument on\n= 1798782624\n");
}

static void assert_is_rejected(const char *bytes, size_t size)
{
    g_unlink("damaged"); // GLib 2.74 would not truncate it.
    g_assert_true(g_file_set_contents_full("damaged", bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                           0600, NULL));
    g_autoptr(GError) error = NULL;
    g_assert_null(rk_log_file_open("damaged", UINT64_MAX, &error));
    assert_matches(error->message, "damaged.*; (copy it again|use the Rankle that recorded it)");
}

// Padding and unused room may change, so those bytes that are zero are left out.
static void test_damage(void)
{
    begin("gcc", "../logs/1/sample.c");
    g_autofree char *path = g_build_filename(g_getenv("TESTS"), "logs/1/rank-0.log", NULL), *bytes;
    size_t size;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    for (size_t i = 0; i < size; i++) {
        if (bytes[i]) {
            assert_is_rejected(bytes, i);
            bytes[i] ^= 0x10;
            assert_is_rejected(bytes, size);
            bytes[i] ^= 0x10;
        }
    }
    assert_refused("head -c -8 \"$TESTS/logs/1/rank-0.log\" >cut; " REPLAY "cut", 2,
                   "cut is cut short: it has [0-9]+ of [0-9]+ bytes");
}

// Only the beginning of a log is checked before the replay starts.
static void test_late_damage(void)
{
    begin("gcc", "replay_ends.c");
    g_autofree char *text = shell_output(
        RECORD "-- ./app 1300000 >recorded && printf %%064d 0 | "
               "dd of=logs/rank-0.log bs=1 seek=70000000 conv=notrunc && " REPLAY "logs");
    assert_matches(text, "(?s)Damaged log in clock_gettime.*record at byte (69999|70000)[0-9]{3} ");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    static const char *const c[] = {"gcc", "replay_inputs.c"},
                             *const cxx[] = {"g++ -std=c++17", "replay_inputs.cpp"},
                             *const fortran[] = {"gfortran", "replay_inputs.F90"};
    g_test_add_data_func("/inputs/fortran", fortran, test_inputs);
    g_test_add_func("/rebuilt-and-moved", test_rebuilt_and_moved);
    g_test_add_func("/crash", test_crash);
    g_test_add_func("/killed", test_killed);
    g_test_add_func("/limits", test_limits);
    g_test_add_func("/unlogged-input", test_unlogged_input);
    g_test_add_func("/choice-of-ranks", test_choice_of_ranks);
    g_test_add_func("/script", test_script);
    g_test_add_func("/other-ranks-are-left-alone", test_other_ranks_are_left_alone);
    g_test_add_data_func("/originals-are-safe/same-user", NULL, test_originals_are_safe);
    g_test_add_func("/saved-sample", test_saved_sample);
    g_test_add_func("/damage", test_damage);
    g_test_add_func("/no-room", test_no_room);
    add_wrong_data_tests();
    if (g_test_slow()) {
        g_test_add_data_func("/inputs/c", c, test_inputs);
        g_test_add_data_func("/inputs/c++", cxx, test_inputs);
        g_test_add_func("/first-and-last-call", test_first_and_last_call);
        g_test_add_func("/added-units", test_added_units);
        g_test_add_func("/with-heap", test_with_heap);
        g_test_add_func("/input-in-thread", test_input_in_thread);
        g_test_add_func("/python", test_python);
        g_test_add_func("/late-openmp", test_late_openmp);
        g_test_add_func("/full-disk", test_full_disk);
        g_test_add_data_func("/originals-are-safe/ordinary-user", "", test_originals_are_safe);
        g_test_add_func("/late-damage", test_late_damage);
    }
    return suite_run();
}
