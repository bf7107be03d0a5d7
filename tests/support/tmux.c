#include "support/tmux.h"

#include "support/shell.h"

void tmux_start(const char *command)
{
    // `kill-server` returns before the server has exited, so no socket is used for a second server.
    g_autofree char *socket = shell_output("mktemp -u \"$SCRATCH/tmux-XXXXXX\"");
    g_autofree char *quoted = g_shell_quote(command);
    g_setenv("TEST_TMUX_SOCKET", g_strchomp(socket), true);
    shell_ok(TMUX "-f /dev/null new-session -d -x 120 -y 60 %s", quoted);
}
