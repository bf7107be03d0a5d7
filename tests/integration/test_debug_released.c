/* A launched job that is released keeps its output, however the session ends. */
#include "support/hang_job.h"
#include "support/steer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

// The job prints only once the file "go" is there. The script's last line shows how it has ended.
#define SCRIPT "mpirun.openmpi -n 2 ./own_values.openmpi talk; echo status $?"
#define LAUNCH "sh -c '" SCRIPT "'"

static void prepare(void)
{
    hang_job_build("openmpi", "own_values");
    shell_ok("rm -f go rankle-output-*");
}

static bool has_last_line(const char *files)
{
    g_autoptr(Output) search = shell("grep -q 'status [0-9]*$' %s", files);
    return search->status == 0;
}

// Lets the job print, and asserts that @files have all of it, in order and with @mark.
static void assert_whole_output(const char *files, const char *mark)
{
    shell_ok("touch go");
    await(has_last_line(files));
    // The launcher may put the line of one rank into the middle of another's.
    shell_ok("cat %s >all && grep -q 'complaint$' all && grep -qx '%sstatus 0' all && "
             "sed -nz 's/complaint\\n\\(%s\\)\\?//; p' all | sed -n 's/^%sline //p' | "
             "cmp - <(seq 0 19999)",
             files, mark, mark, mark);
}

static void test_batch(void)
{
    prepare();
    shell_ok("\"$RANKLE\" debug --batch -ex release -- " LAUNCH " >out");
    assert_whole_output("out", "<a> ");
}

static void test_killed_front_end(void)
{
    prepare();
    g_autoptr(Job) session = steer_start("-- " LAUNCH);
    assert_reply(session, "[0-1] Released", "release");
    kill(session->pid, SIGKILL);
    g_assert_cmpint(job_finish(session), ==, 128 + SIGKILL);
    assert_whole_output("stderr", "");
}

// The session shows the first lines, and the rest must follow without a gap or a repetition.
static void test_quit_in_mid_output(void)
{
    prepare();
    shell_ok("printf '%%s\\n' release 'shell touch go' "
             "'shell until grep -q \"line 100\" out; do sleep 0.01; done' >commands && "
             "\"$RANKLE\" debug --batch -x commands -- " LAUNCH " >out");
    assert_whole_output("out", "<a> ");
}

static void test_reader_gone(void)
{
    prepare();
    shell_ok("\"$RANKLE\" debug --batch -ex release -- " LAUNCH " | grep -q Released || true");
    assert_whole_output("rankle-output-a-*.txt", "<a> ");
}

static void test_web(void)
{
    prepare();
    g_autoptr(Job) session =
        job_start("exec \"$RANKLE\" debug --web -ex release -ex quit -- " LAUNCH);
    job_finish(session);
    assert_whole_output(session->log, "<a> ");
}

static void send_request(const Job *adapter, const char *command, const char *arguments)
{
    g_autofree char *body = g_strdup_printf(
        "{\"seq\": 1, \"type\": \"request\", \"command\": \"%s\", \"arguments\": %s}", command,
        arguments);
    dprintf(adapter->input, "Content-Length: %zu\r\n\r\n%s", strlen(body), body);
}

static void test_editor(void)
{
    prepare();
    g_autoptr(Job) adapter = job_start("exec \"$RANKLE\" dap");
    send_request(adapter, "initialize", "{}");
    send_request(adapter, "launch",
                 "{\"program\": \"sh\", \"args\": [\"-c\", \"" SCRIPT
                 "\"], \"stopOnEntry\": true}");
    send_request(adapter, "evaluate", "{\"expression\": \"release\", \"context\": \"repl\"}");
    job_await_output(adapter, "further output goes to", 1);
    send_request(adapter, "disconnect", "{}");
    g_assert_cmpint(job_finish(adapter), ==, 0);
    assert_whole_output("rankle-output-a-*.txt", "");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/batch", test_batch);
    g_test_add_func("/killed-front-end", test_killed_front_end);
    g_test_add_func("/editor", test_editor);
    if (g_test_slow()) {
        g_test_add_func("/quit-in-mid-output", test_quit_in_mid_output);
        g_test_add_func("/reader-gone", test_reader_gone);
        g_test_add_func("/web", test_web);
    }
    return suite_run();
}
