#include "node/control/python_entry.h"

#include "common/base/leftovers.h"
#include "common/base/own_library.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/run_ops.h"
#include "node/control/python_frames.h"
#include "node/control/run_control.h"
#include "node/runtimes/python_pending_calls.h"
#include "node/runtimes/python_remote.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define SCRIPT_PREFIX "rankle-python-"

typedef struct {
    char *library; // Its path.
    char *script;  // The file for the remote-debugging interface, or NULL.
    bool is_examined, has_interpreter;
} Entry;

static void entry_clear(void *data)
{
    Entry *entry = data;
    if (entry->script) {
        unlink(entry->script);
    }
    g_clear_pointer(&entry->script, g_free);
    g_clear_pointer(&entry->library, free);
}

static Entry *entry_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Entry), entry_clear, rk_python_entry_withdraw};
    return rk_inferior_part(inferior, &part);
}

// In a container the rank may have other files than we have.
static bool is_visible(const RkInferior *inferior, const char *path)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", inferior->pid, path);
    return access(inside, R_OK) == 0;
}

static bool find_library(const RkInferior *inferior)
{
    Entry *entry = entry_of(inferior);
    g_autofree char *folder = rk_own_library_find_folder(RK_PYTHON_LIBRARY, NULL);
    g_autofree char *path = folder ? g_build_filename(folder, RK_PYTHON_LIBRARY, NULL) : NULL;
    free(entry->library);
    entry->library = path ? realpath(path, NULL) : NULL;
    return entry->library && is_visible(inferior, entry->library);
}

// The source may run in the namespace of the user's script, so it binds no name.
static char *write_source(const char *library)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (const char *byte = library; *byte; byte++) {
        g_string_append_printf(path, "\\x%02x", (uint8_t)*byte);
    }
    return g_strdup_printf(
        "try:\n"
        "    __import__('_imp').create_dynamic(__import__('_frozen_importlib').ModuleSpec(\n"
        "        '" RK_PYTHON_MODULE "', None, origin=b'%s'.decode(\n"
        "            __import__('sys').getfilesystemencoding(), 'surrogateescape')))\n"
        "except Exception:\n"
        "    pass\n",
        path->str);
}

// Returns the address of the symbol @name in the file that @mapping shows, or 0.
static uint64_t find_symbol(const RkInferior *inferior, const RkSnapshot *snapshot,
                            const RkMapping *mapping, const char *name)
{
    uint64_t start;
    RkModule *module =
        rk_module_cache_locate(inferior->pool->modules, snapshot, mapping->start, &start);
    uint64_t symbol = module ? rk_module_find_symbol(module, name) : 0;
    return symbol ? mapping->start - start + symbol : 0;
}

// Returns the code of the file whose path is @path, or else whose name is among @patterns.
static const RkMapping *find_code(const RkSnapshot *snapshot, const char *path,
                                  const char *patterns)
{
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        if (mapping->executable && mapping->path &&
            (path ? g_str_equal(mapping->path, path)
                  : rk_text_matches(rk_text_basename(mapping->path), patterns))) {
            return mapping;
        }
    }
    return NULL;
}

static uint64_t find_python_function(const RkPython *python, const char *name)
{
    uint64_t symbol = rk_module_find_symbol((RkModule *)python->interpreter.module, name);
    return symbol ? python->interpreter.bias + symbol : 0;
}

static int find_main_thread(RkInferior *inferior)
{
    return inferior->backend->inspect->find_thread(inferior, inferior->pid, inferior->thread);
}

// Has the main thread evaluate a C++ @expression. Returns 0 if that fails.
static uint64_t call_in_main_thread(RkInferior *inferior, const char *expression)
{
    int selected = inferior->thread;
    inferior->thread = find_main_thread(inferior);
    inferior->is_serving_request = true;
    uint64_t result = inferior->backend->run->evaluate_address(inferior, expression);
    inferior->is_serving_request = false;
    inferior->thread = selected;
    return result;
}

// Py_AddPendingCall() only appends to a queue, and needs neither the GIL nor a thread state.
static RkPythonObstacle add_pending_call(RkInferior *inferior, const RkMixedStack *stack,
                                         const char *source)
{
    const RkMapping *libc = find_code(stack->snapshot, NULL, "libc.so* libc-* ld-musl-*");
    uint64_t system_call = libc ? find_symbol(inferior, stack->snapshot, libc, "syscall") : 0;
    uint64_t add = find_python_function(stack->python, "Py_AddPendingCall");
    uint64_t run = find_python_function(stack->python, "PyRun_SimpleString");
    if (!system_call || !add || !run) {
        return RK_PYTHON_OBSTACLE_NO_ENTRY;
    }
    if (rk_python_pending_calls_are_locked(stack->python)) {
        return RK_PYTHON_OBSTACLE_LOCKED;
    }
    // The thread may have been stopped inside malloc(), and MPI libraries hook mmap().
    size_t size = strlen(source) + 1;
    g_autofree char *mapping = g_strdup_printf(
        "((long (*)(long, long, long, long, long, long, long))%#" PRIx64
        ")(%d, 0, %zu, %d, %d, -1, 0)",
        system_call, SYS_mmap, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    uint64_t text = call_in_main_thread(inferior, mapping);
    if (!text || !rk_memory_write_once(inferior->pid, text, source, size)) {
        return RK_PYTHON_OBSTACLE_CALL_FAILED;
    }
    g_autofree char *adding = g_strdup_printf(
        "((int (*)(long, long))%#" PRIx64 ")(%#" PRIx64 ", %#" PRIx64 ") + 1", add, run, text);
    return call_in_main_thread(inferior, adding) == 1 ? RK_PYTHON_OBSTACLE_NONE
                                                      : RK_PYTHON_OBSTACLE_CALL_FAILED;
}

static RkPythonObstacle offer_script(const RkInferior *inferior, const RkPython *python,
                                     const char *source)
{
    Entry *entry = entry_of(inferior);
    if (!rk_python_remote_is_enabled(python)) {
        return RK_PYTHON_OBSTACLE_NO_ENTRY;
    }
    // A sleeping thread reads the script when it wakes, and complains if it is gone. So if the
    // agent is killed, the script must stay for as long as the rank does.
    g_autoptr(GPtrArray) old = rk_leftovers_list(g_get_tmp_dir(), SCRIPT_PREFIX);
    RK_FOREACH (const char, path, old) {
        unlink(path);
    }
    g_autofree char *template = rk_leftover_make_template(SCRIPT_PREFIX, inferior->pid);
    rk_autofd int fd = g_file_open_tmp(template, &entry->script, NULL);
    // The job may be another user's, if we are root.
    if (fd < 0 || write(fd, source, strlen(source)) != (ssize_t)strlen(source) ||
        fchmod(fd, 0644) != 0 || !is_visible(inferior, entry->script) ||
        !rk_python_remote_offer(python, inferior->pid, entry->script)) {
        return RK_PYTHON_OBSTACLE_NO_LIBRARY;
    }
    return RK_PYTHON_OBSTACLE_NONE;
}

// Copies the draft into the hook, if the process has loaded its library.
static void connect_if_loaded(RkInferior *inferior, const RkSnapshot *snapshot)
{
    RkPythonState *state = rk_python_state(inferior);
    const RkMapping *code = find_code(snapshot, entry_of(inferior)->library, NULL);
    uint64_t hook = code ? find_symbol(inferior, snapshot, code, RK_PYTHON_HOOK_SYMBOL) : 0;
    if (!hook) {
        return;
    }
    g_autofree RkPythonHook *draft = g_steal_pointer(&state->draft);
    // The helper of an earlier session may be there, and reads orders only when their count
    // changes.
    uint32_t before = 0;
    rk_memory_read_once(inferior->pid, hook + offsetof(RkPythonHook, generation), &before,
                        sizeof before);
    draft->generation += before ? before + 2 - before % 2 : 0;
    rk_python_connect(inferior, hook);
    rk_python_write(inferior, 0, draft, offsetof(RkPythonHook, report));
}

static void begin_draft(RkInferior *inferior)
{
    RkPythonHook *draft = rk_python_state(inferior)->draft = g_new0(RkPythonHook, 1);
    bool is_contained = rk_proc_inner_id(inferior->pid) != inferior->pid;
    draft->tracer = is_contained ? -1 : (int32_t)rk_proc_status_number(inferior->pid, "TracerPid");
    // This ends any step that an earlier session has left.
    rk_python_request(inferior, 0, (RkPythonRequest){"continue"});
    inferior->backend->breakpoint->catch_event(inferior, RK_CATCH_PYTHON_HOOK);
}

// gdb would give a call up if another of its ranks stopped. They go on in the next round.
static void pause_neighbours(const RkInferior *inferior)
{
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    RK_FOREACH (RkInferior, other, inferior->instance->inferiors) {
        if (other == inferior || other->state == RK_RUNNING) {
            g_ptr_array_add(running, other);
        }
    }
    rk_inferiors_pause(running);
}

RkPythonObstacle rk_python_entry_request(RkInferior *inferior)
{
    if (rk_python_state(inferior)->draft) {
        return RK_PYTHON_OBSTACLE_NONE;
    }
    if (rk_python_obstacle(inferior) != RK_PYTHON_OBSTACLE_ATTACHED) {
        return rk_python_obstacle(inferior);
    }
    pause_neighbours(inferior);
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_interpreter(inferior);
    if (!stack.python || !stack.python->interpreter.runtime || rk_inferior_is_worker(inferior)) {
        return RK_PYTHON_OBSTACLE_NO_HOOK;
    }
    if (rk_inferior_has_running_thread(inferior)) {
        return RK_PYTHON_OBSTACLE_CALL_FAILED;
    }
    // If Rankle has been replaced since an earlier session, the rank keeps the old library.
    const char *library = find_library(inferior) ? entry_of(inferior)->library : NULL;
    const RkMapping *loaded = library ? find_code(stack.snapshot, library, NULL) : NULL;
    if (!library || (loaded && loaded->deleted)) {
        return RK_PYTHON_OBSTACLE_NO_LIBRARY;
    }
    g_autofree char *source = write_source(library);
    RkPythonObstacle obstacle = rk_python_remote_is_known(stack.python)
                                    ? offer_script(inferior, stack.python, source)
                                    : add_pending_call(inferior, &stack, source);
    if (obstacle) {
        rk_python_entry_withdraw(inferior);
    } else {
        begin_draft(inferior);
        connect_if_loaded(inferior, stack.snapshot);
    }
    return obstacle;
}

RkPythonObstacle rk_python_entry_prepare_step(RkInferior *inferior)
{
    RkPythonState *state = rk_python_state(inferior);
    if (inferior->rank_process->is_launched ||
        (state->hook && state->held_thread == inferior->thread)) {
        return rk_python_obstacle(inferior);
    }
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_selected(inferior);
    // Such a thread would run past the step's end before the main thread has had it traced.
    if (!state->has_reported && stack.python && !rk_python_remote_is_known(stack.python) &&
        inferior->thread != find_main_thread(inferior)) {
        return RK_PYTHON_OBSTACLE_OTHER_THREAD;
    }
    RkPythonObstacle obstacle = rk_python_entry_request(inferior);
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack.frames) {
        if (!obstacle && mixed->python_level >= inferior->python_level) {
            state->frame_depth = mixed->python_level - inferior->python_level + 1;
        }
    }
    return obstacle;
}

static bool has_interpreter(const RkInferior *inferior)
{
    Entry *entry = entry_of(inferior);
    if (!entry->is_examined) {
        g_auto(RkMixedStack) stack = rk_mixed_stack_read_interpreter(inferior);
        entry->is_examined = true;
        entry->has_interpreter = stack.python != NULL;
    }
    return entry->has_interpreter;
}

void rk_python_entry_prepare_return(RkInferior *inferior)
{
    if (rk_python_takes_requests(inferior) ||
        rk_python_obstacle(inferior) != RK_PYTHON_OBSTACLE_ATTACHED || !has_interpreter(inferior) ||
        inferior->thread != find_main_thread(inferior)) {
        return;
    }
    // Whoever steps through the interpreter or a library itself wants no Python line.
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_selected(inferior);
    if (stack.has_python && stack.ends_in_users_code) {
        rk_python_entry_request(inferior);
    }
}

void rk_python_entry_take_load(RkInferior *inferior)
{
    if (rk_python_state(inferior)->draft) {
        RkSnapshot *snapshot = rk_snapshot_prepare(inferior->pid);
        if (snapshot->maps) {
            connect_if_loaded(inferior, snapshot);
        }
        rk_snapshot_free(snapshot);
    }
}

// A pending call cannot be taken back. It loads the library, which finds no debugger and returns.
void rk_python_entry_withdraw(RkInferior *inferior)
{
    Entry *entry = entry_of(inferior);
    if (entry->script) {
        g_auto(RkMixedStack) stack = rk_mixed_stack_read_interpreter(inferior);
        if (stack.python) {
            rk_python_remote_withdraw(stack.python, inferior->pid, entry->script);
        }
    }
    entry_clear(entry);
    g_clear_pointer(&rk_python_state(inferior)->draft, g_free);
}
