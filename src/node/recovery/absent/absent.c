/* absent.c: stands in for this folder on processors other than x86-64. */
#include "node/recovery/library.h"
#include "node/recovery/repair.h"

#include <glib.h>

bool rk_recovery_is_built(void)
{
    return false;
}

int rk_recovery_open_library(void)
{
    return -1;
}

const char *rk_recovery_list_dependencies(void)
{
    return "";
}

bool rk_repair_has_handler(G_GNUC_UNUSED pid_t pid)
{
    return false;
}

bool rk_repair(G_GNUC_UNUSED pid_t pid, G_GNUC_UNUSED bool stays_stopped)
{
    return true;
}
