#include "node/gdb/gdb_instance.h"

#include "common/base/own_library.h"
#include "common/base/scoped.h"
#include "common/model/examination.h"
#include "node/backend/gpu.h"
#include "node/doctor/machine.h"
#include "node/gdb/container_root.h"
#include "node/gdb/events.h"
#include "node/gdb/gdb_choice.h"
#include "node/gdb/libraries.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/stub_link.h"
#include "node/gdb/vendor.h"
#include "node/runtimes/cuda_dump.h"

#include <fcntl.h>
#include <string.h>

#define FALLBACK_PRINTERS "printers/fallback_printers.py"

typedef struct {
    RkInferior *inferior;
    char *core;
} Unattached;

static void unattached_free(gpointer unattached)
{
    g_free(((Unattached *)unattached)->core);
    g_free(unattached);
}

static const char *const settings[] = {
    "set confirm off",
    "set width 0",
    "set height 0",
    "set style enabled off",
    "set mi-async on",
    "set print thread-events off",
    "set print inferior-events off",
    "set print frame-info location",
    "set suppress-cli-notifications on",
    "set debuginfod enabled off",
    "set unwindonsignal on",
    // The system's pretty-printers, for a gdb that was installed elsewhere.
    "add-auto-load-scripts-directory /usr/share/gdb/auto-load",
    "add-auto-load-safe-path /usr/share/gdb/auto-load",
    // Launchers and schedulers send these, and a stop would keep them from ending the job.
    "handle SIGTERM SIGCONT SIGUSR1 SIGUSR2 SIGHUP SIGPIPE nostop noprint pass",
};

// With AMX, gdb before 14 runs the function and then fails to put the registers back. The call's
// breakpoint stays on the stack, where it overwrites what the program keeps there later. Trying a
// write first is no safer: those versions mistake the layout of some of AMD's registers. A vendor's
// gdb is left alone, since it makes calls of its own to attach and detach.
static void forbid_harmful_calls(const RkInstance *instance)
{
    if (!instance->backend->traits.calls_functions && !instance->backend->traits.has_stub &&
        rk_gdb_version(rk_gdb_state(instance)->gdb) < RK_FULL_GDB && rk_machine_has_amx()) {
        rk_gdb_forbid_calls(rk_gdb_state(instance)->gdb,
                            "On a processor with AMX, a function call by this gdb would "
                            "damage the rank; name gdb 14 or later with --debugger");
    }
}

static void add_fallback_printers(RkGdb *gdb)
{
    g_autofree char *folder = rk_own_library_find_folder(FALLBACK_PRINTERS, NULL);
    if (folder) {
        g_autofree char *command = g_strconcat("source ", folder, "/" FALLBACK_PRINTERS, NULL),
                        *quoted = rk_mi_quote(command);
        rk_gdb_send(gdb, NULL, NULL, "-interpreter-exec console %s", quoted);
    }
}

RkInstance *rk_gdb_instance_start(const RkBackend *backend, const char *debugger,
                                  const char *program, bool has_cores, int handoff, GError **error)
{
    RkGdbState state = {
        .container.root = -1,
        .named_program = program,
        .is_eager = backend->traits.reads_symbols_eagerly,
        .locations = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref),
        .moves = g_hash_table_new(NULL, NULL),
        .variables = g_hash_table_new(NULL, NULL),
    };
    RkInstance *instance = g_new(RkInstance, 1);
    *instance = (RkInstance){backend, g_memdup2(&state, sizeof state), program, has_cores,
                             .inferiors = g_ptr_array_new()};
    RkGdbOptions options = {debugger, !has_cores && backend->traits.preloads_recovery, handoff,
                            rk_gdb_is_own(debugger)};
    if (!(rk_gdb_state(instance)->gdb =
              rk_gdb_start(options, rk_gdb_instance_take_event, instance, error))) {
        rk_gdb_instance_free(instance);
        return NULL;
    }
    // An older gdb lacks some of them, and does without.
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-interpreter-exec console \"%s\"",
                    settings[i]);
    }
    for (const char *const *own = backend->traits.settings; *own; own++) {
        rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-interpreter-exec console \"%s\"",
                    *own);
    }
    rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set non-stop %s",
                has_cores || backend->traits.is_all_stop ? "off" : "on");
    add_fallback_printers(rk_gdb_state(instance)->gdb);
    forbid_harmful_calls(instance);
    rk_loader_stops_begin(instance);
    for (size_t i = 0; i < RK_N_VENDORS; i++) {
        rk_loader_stops_announce(instance, rk_vendors[i]->libraries);
    }
    return instance;
}

void rk_gdb_instance_free(RkInstance *instance)
{
    g_queue_clear_full(&rk_gdb_state(instance)->unattached, unattached_free);
    g_ptr_array_unref(instance->inferiors);
    g_hash_table_unref(rk_gdb_state(instance)->locations);
    g_hash_table_unref(rk_gdb_state(instance)->moves);
    g_hash_table_unref(rk_gdb_state(instance)->variables);
    rk_close(&rk_gdb_state(instance)->container.root);
    g_free(instance->state);
    g_free(instance);
}

static void close_core(void *fd)
{
    rk_close(fd);
}

// gdb opens a core file again whenever it likes, so ours stays open as long as the inferior.
static const RkInferiorPart core_file_part = {sizeof(int), close_core};

static void open_core(RkInferior *inferior, const char *core)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    rk_container_root_use_kept_files(inferior->instance, core);
    g_autofree char *program = rk_mi_quote(inferior->instance->program);
    bool is_gpus = rk_cuda_dump_is_dump(core);
    if (!is_gpus) {
        rk_inferior_send(inferior, batch, "-file-exec-and-symbols", program);
    }
    // How gdb reads a file's name here changed in version 16. This one needs no quoting.
    int fd = open(core, O_RDONLY | O_CLOEXEC);
    *(int *)rk_inferior_part(inferior, &core_file_part) = fd;
    const RkMiCall *call =
        rk_inferior_console(inferior, batch, "%s /proc/%d/fd/%d",
                            is_gpus ? "target cudacore" : "core-file", getpid(), fd);
    rk_mi_batch_await(batch);
    if (call->error) {
        rk_inferior_set_ended(inferior,
                              &(RkEnd){RK_END_CANNOT_OPEN, .path = (char *)core,
                                       .detail = call->error, .is_gpu_dump = is_gpus,
                                       .is_debugger_old = rk_gpu_has_complained(inferior)});
    }
    // These are cuda-gdb's own words.
    const char *fault = strstr(call->console->str, "triggered at PC 0x");
    rk_gdb_inferior(inferior)->fault_address =
        fault ? g_ascii_strtoull(strstr(fault, "0x"), NULL, 16) : 0;
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        thread->is_running = false;
    }
}

void rk_gdb_instance_add(RkInstance *instance, RkInferior *inferior, const char *core)
{
    inferior->instance = instance;
    inferior->backend = instance->backend;
    g_ptr_array_add(instance->inferiors, inferior);
    inferior->number = (int)instance->inferiors->len;
    Unattached unattached = {inferior, g_strdup(core)};
    g_queue_push_tail(&rk_gdb_state(instance)->unattached,
                      g_memdup2(&unattached, sizeof unattached));
    rk_condition_notify(rk_gdb_activity(rk_gdb_state(instance)->gdb));
}

RkInferior *rk_gdb_instance_add_worker(RkInferior *rank, pid_t pid)
{
    RkInferior *worker = rk_inferior_new(rank->pool, rank->rank, pid);
    worker->rank_process = rank;
    rk_gdb_instance_add(rank->instance, worker, NULL);
    return worker;
}

bool rk_gdb_instance_has_new(const RkInstance *instance)
{
    return rk_gdb_state(instance)->unattached.length > 0;
}

static void begin_attaching(RkInferior *inferior)
{
    RkInstance *instance = inferior->instance;
    rk_libraries_begin_attaching(instance);
    rk_gdb_inferior(inferior)->attach = rk_mi_batch_new();
    if (instance->backend->traits.has_stub) {
        rk_stub_link_connect(inferior, rk_gdb_inferior(inferior)->attach);
        return;
    }
    rk_gdb_send(rk_gdb_state(instance)->gdb, rk_gdb_inferior(inferior)->attach, inferior,
                "-target-attach --thread-group i%d %d", inferior->number, inferior->pid);
    // cuda-gdb does not answer an attach that succeeds. This command's answer stands for that one.
    if (instance->backend->gpu) {
        rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-show non-stop");
    }
}

void rk_gdb_instance_attach_new(RkInstance *instance)
{
    for (Unattached *next; (next = g_queue_pop_head(&rk_gdb_state(instance)->unattached));
         unattached_free(next)) {
        if (next->inferior->number > 1) {
            rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL,
                        "-interpreter-exec console \"add-inferior -no-connection\"");
        }
        if (next->core) {
            open_core(next->inferior, next->core);
        } else if (next->inferior->state == RK_ATTACHING) {
            begin_attaching(next->inferior);
        }
    }
}

void rk_gdb_instance_find_ended(RkInstance *instance)
{
    rk_container_root_renew(instance);
    RK_FOREACH (RkInferior, inferior, instance->inferiors) {
        RkProcStat stat;
        if (inferior->state >= RK_ENDED || instance->has_cores ||
            (rk_proc_stat(inferior->pid, &stat) && (stat.state != 'Z' || stat.n_threads > 1))) {
            continue;
        }
        // Wait one more check before reporting an unknown end, since gdb's exit event, with the
        // status, may still come.
        static const RkInferiorPart part = {sizeof(bool)};
        bool *was_missing = rk_inferior_part(inferior, &part);
        if (*was_missing) {
            rk_inferior_set_ended(inferior, &(RkEnd){RK_END_UNKNOWN});
        }
        *was_missing = true;
    }
}

void rk_gdb_instance_add_empty(const RkInferior *ended)
{
    RkGdbState *state = rk_gdb_state(ended->instance);
    if (!state->empty && !ended->backend->gpu) {
        state->empty = rk_inferior_new(ended->pool, RK_FORMER_RANK, 0);
        rk_inferior_set_state_unreported(state->empty, RK_ENDED);
        rk_gdb_instance_add(ended->instance, state->empty, NULL);
        rk_gdb_instance_attach_new(ended->instance);
    }
}
