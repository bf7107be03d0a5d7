#include "front_end/render/hit_path_text.h"

void rk_hit_path_describe(const RkHitPath *path, GString *text)
{
    static const char *const kinds[] = {
        [RK_PATH_IN_RANK] = "runs in the rank",
        [RK_PATH_PARTLY] = "runs partly in the rank",
        [RK_PATH_BY_TRAP] = "traps at each pass",
    };
    static const char *const reasons[] = {
        [RK_TRAP_SYNTAX] = "only gdb understands `%s`",
        [RK_TRAP_CALL] = "`%s` needs a call",
        [RK_TRAP_NAME] = "`%s` is not a variable or constant that can be read from there",
        [RK_TRAP_OPTIMISED_OUT] = "`%s` is optimised out there",
        [RK_TRAP_TYPE] = "only gdb can handle the type of `%s`",
        [RK_TRAP_TOO_LONG] = "its expressions are too long",
        [RK_TRAP_NO_DEBUG_INFO] = "the code has no debug information",
        [RK_TRAP_NO_ROOM] = "the instructions there leave no room for a jump",
        [RK_TRAP_REFUSED] = "the process could not be patched",
        [RK_TRAP_PLATFORM] = "only plain gdb on x86-64 can run code in a rank",
        [RK_TRAP_NO_DECODER] = "Rankle was built without Zydis",
        [RK_TRAP_SHARED] = "another breakpoint at the same place does",
        [RK_TRAP_DPRINTF] = "only gdb can format for dprintf; `trace` is faster",
        [RK_TRAP_RADIX] = "the radix is not 10",
        [RK_TRAP_WATCHPOINT] = "a watchpoint's scope may end there; `watch -l` has none",
        [RK_TRAP_THREAD_NAME] = "a thread's name may change at any time; its number is faster",
        [RK_TRAP_THREAD_ID] = "threads can be told apart there only under glibc",
    };
    g_string_append(text, kinds[path->kind]);
    if (path->reason) {
        g_string_append(text, ", since ");
        g_string_append_printf(text, reasons[path->reason], path->detail ? path->detail : "");
    }
}
