#include "support/cluster.h"

#include <string.h>

#define AS_USER "TESTCLUSTER_USER=tester \"$TESTS/testcluster\""

bool cluster_start(void)
{
    if (!suite_has_root("for the test cluster")) {
        return false;
    }
    const char *scratch = g_getenv("SCRATCH");
    g_autofree char *cluster = g_build_filename(scratch, "cluster", NULL);
    g_autofree char *front = g_build_filename(scratch, "on-login", NULL);
    g_autofree char *path = g_strdup_printf("%s/bin:%s", scratch, g_getenv("PATH"));
    g_setenv("CLUSTER", cluster, true);
    g_setenv("RANKLE", front, true);
    g_setenv("PATH", path, true);
    g_unsetenv("OMPI_MCA_btl");
    g_unsetenv("OMPI_MCA_orte_tmpdir_base");
    g_unsetenv("OMPI_MCA_btl_vader_backing_directory");
    g_file_set_contents(front, "#!/bin/sh\n" AS_USER " run \"$CLUSTER\" rankle \"$@\"\n", -1, NULL);
    // The user may not be able to reach the build folder.
    shell_ok("chmod 777 . && chmod 755 on-login && mkdir bin && "
             "cp \"$BUILD\"/{rankle,librankle-*.so} bin && \"$TESTS/testcluster\" up cluster");
    return true;
}

static char *wrap(const char *format, va_list args)
{
    g_autofree char *command = g_strdup_vprintf(format, args), *quoted = g_shell_quote(command);
    return g_strconcat(AS_USER " run \"$CLUSTER\" bash -c ", quoted, NULL);
}

Output *login(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = wrap(format, args);
    va_end(args);
    return shell("%s", command);
}

char *login_output(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = wrap(format, args);
    va_end(args);
    return g_strchomp(shell_output("%s", command));
}

void cluster_await_log(const char *text)
{
    for (gint64 deadline_us = test_deadline_us();; g_usleep(20000)) {
        g_autofree char *log = NULL;
        if (g_file_get_contents("log", &log, NULL, NULL) && strstr(log, text)) {
            return;
        }
        if (g_get_monotonic_time() > deadline_us) {
            g_error("gave up waiting for '%s' in:\n%s", text, log);
        }
    }
}

static void write_script(const char *format, va_list args)
{
    g_autofree char *command = g_strdup_vprintf(format, args);
    g_autofree char *script =
        g_strdup_printf("#!/bin/bash\n%s & echo $! >pid; wait $!; echo \"status $?\"\n", command);
    shell_ok("rm -rf stop log out pid job && mkdir -m 777 out");
    g_assert_true(g_file_set_contents("script", script, -1, NULL));
}

void cluster_launch(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_script(format, args);
    va_end(args);
    login_ok("bash script >log 2>&1 &");
    cluster_await_log("ready");
}

void cluster_submit(const char *options, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_script(format, args);
    va_end(args);
    login_ok("sbatch --parsable --output=log %s script >job", options);
    cluster_await_log("ready");
}

static char *list_leftovers(void)
{
    return shell_output(
        AS_USER " run \"$CLUSTER\" squeue -h; for node in login node{1..4}; do "
                "\"$TESTS/testcluster\" on \"$CLUSTER\" $node ps -u tester -o args=; done; true");
}

void cluster_await_idle(void)
{
    for (gint64 deadline_us = test_deadline_us();; g_usleep(200000)) {
        g_autofree char *left = list_leftovers();
        if (!*left) {
            return;
        }
        if (g_get_monotonic_time() > deadline_us) {
            g_error("these are left:\n%s", left);
        }
    }
}

void cluster_finish(void)
{
    shell_ok("touch stop");
    cluster_await_log("status 0");
    cluster_await_idle();
}

void cluster_kill_agent(const char *node, bool with_bridge)
{
    shell_ok(AS_USER " on \"$CLUSTER\" %s bash -c 'id=$(grep -shE \"^TracerPid:\\s[1-9]\" "
                     "/proc/[0-9]*/status | head -1 | cut -f2) && kill -KILL %s'",
             node, with_bridge ? "$(ps -o ppid= $id)" : "$id");
}

void cluster_cable(const char *action, const char *node)
{
    shell_ok("\"$TESTS/testcluster\" %s \"$CLUSTER\" %s", action, node);
}
