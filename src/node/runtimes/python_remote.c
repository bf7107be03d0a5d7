#include "node/runtimes/python_remote.h"

#include "common/base/scoped.h"

#include <string.h>

enum {
    FIRST_VERSION = 14,
    PLEASE_STOP_BIT = 1 << 5, // _PY_EVAL_PLEASE_STOP_BIT
    PATH_BYTES = 512,
};

// The part debugger_support of _Py_DebugOffsets. The first two are in a thread's state, the third
// in an interpreter's, and the rest within the second.
typedef struct {
    uint64_t eval_breaker, support, is_enabled, is_pending, path, path_bytes;
} Offsets;

static bool read_offsets(const RkPython *python, Offsets *offsets)
{
    static const uint16_t starts[RK_PYTHON_NEWEST - FIRST_VERSION + 1] = {712, 840};
    uint32_t minor = python->interpreter.layout.minor;
    // These offsets are written to, so a table that differs in any way from the known one is left.
    return minor >= FIRST_VERSION && !python->interpreter.doubt &&
           rk_heap_read(python->heap, python->interpreter.runtime + starts[minor - FIRST_VERSION],
                        offsets, sizeof *offsets) &&
           offsets->eval_breaker && offsets->support && offsets->is_pending == 0 &&
           offsets->path == sizeof(int32_t) && offsets->path_bytes == PATH_BYTES;
}

bool rk_python_remote_is_known(const RkPython *python)
{
    return read_offsets(python, &(Offsets){0});
}

bool rk_python_remote_is_enabled(const RkPython *python)
{
    RkHeap *heap = python->heap;
    Offsets offsets;
    uint64_t interpreter =
        rk_heap_word(heap, python->interpreter.runtime + heap->layout.runtime_interpreters);
    return read_offsets(python, &offsets) &&
           rk_heap_int(heap, interpreter + offsets.is_enabled) == 1;
}

bool rk_python_remote_offer(const RkPython *python, pid_t pid, const char *script)
{
    Offsets offsets;
    bool is_offered = false;
    if (!read_offsets(python, &offsets) || strlen(script) >= PATH_BYTES) {
        return false;
    }
    RK_FOREACH (const RkPythonThread, thread, python->threads) {
        uint64_t support = thread->state + offsets.support;
        uint64_t breaker = thread->state + offsets.eval_breaker;
        uint64_t bits = rk_heap_word(python->heap, breaker) | PLEASE_STOP_BIT;
        is_offered |=
            rk_memory_write_once(pid, support + offsets.path, script, strlen(script) + 1) &&
            rk_memory_write_once(pid, support + offsets.is_pending, &(int32_t){1},
                                 sizeof(int32_t)) &&
            rk_memory_write_once(pid, breaker, &bits, sizeof bits);
    }
    return is_offered;
}

void rk_python_remote_withdraw(const RkPython *python, pid_t pid, const char *script)
{
    Offsets offsets;
    if (!read_offsets(python, &offsets)) {
        return;
    }
    RK_FOREACH (const RkPythonThread, thread, python->threads) {
        uint64_t support = thread->state + offsets.support;
        char path[PATH_BYTES + 1] = "";
        if (rk_heap_read(python->heap, support + offsets.path, path, PATH_BYTES) &&
            g_str_equal(path, script)) {
            rk_memory_write_once(pid, support + offsets.is_pending, &(int32_t){0}, sizeof(int32_t));
            rk_memory_write_once(pid, support + offsets.path, "", 1);
        }
    }
}
