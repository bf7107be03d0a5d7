#include "support/check.h"

char *check(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *arguments = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(Output) output = shell("rm -rf out; " CHECK "%s", arguments);
    if (output->status != status) {
        g_error("status %d and not %d from check %s:\n%s%s", output->status, status, arguments,
                output->out, output->err);
    }
    return g_steal_pointer(&output->err);
}

char *list_findings(const char *file)
{
    return jq(file, "def mark: (.place.source // \"\" | capture(\"at: (?<m>.*)\").m) // \"?\";"
                    ".findings[] | [.kind, .ranks, mark, "
                    "(.related[] | select(.role) | .role + \"=\" + mark)] | join(\" \")");
}
