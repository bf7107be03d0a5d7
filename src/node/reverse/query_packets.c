/* query_packets.c: the packets by which gdb reads and changes a stopped replay. */
#include "common/base/scoped.h"
#include "node/recovery/float_port.h"
#include "node/reverse/floats.h"
#include "node/reverse/libraries.h"
#include "node/reverse/stub.h"
#include "node/reverse/stub_state.h"
#include "node/target/proc.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ptrace.h>

enum {
    MAX_READ_BYTES = 1 << 15,
    // The kinds of the packets Z and z.
    TRAP_WRITE = 2,
    TRAP_READ,
    TRAP_ACCESS,
};

static void reply_status(GString *reply, bool ok)
{
    g_string_assign(reply, ok ? "OK" : "E01");
}

static void list_features(RkStub *stub, const char *arguments, GString *reply)
{
    stub->reads_xml = strstr(arguments, "xmlRegisters=");
    g_string_printf(reply,
                    "PacketSize=%x;QStartNoAckMode+;multiprocess+;swbreak+;hwbreak+;"
                    "ReverseStep+;ReverseContinue+;qXfer:features:read+;qXfer:auxv:read+;"
                    "qXfer:exec-file:read+;qXfer:siginfo:read+;qXfer:libraries-svr4:read+",
                    2 * MAX_READ_BYTES);
}

static void omit_acks(RkStub *stub, const char *arguments G_GNUC_UNUSED, GString *reply)
{
    stub->packets.omits_acks = true;
    reply_status(reply, true);
}

static pid_t find_selected(const RkStub *stub)
{
    return stub->has_threads ? stub->selected : rk_changes_shown(stub->changes)->pid;
}

static GBytes *read_object(const RkStub *stub, const char *name)
{
    const RkCopy *shown = rk_changes_shown(stub->changes);
    if (g_str_has_prefix(name, "siginfo:")) {
        siginfo_t info = shown->signal;
        if (stub->has_threads) {
            ptrace(PTRACE_GETSIGINFO, stub->selected, NULL, &info);
        }
        return g_bytes_new(&info, sizeof info);
    }
    size_t size = 0;
    char *text = g_str_has_prefix(name, "libraries-svr4:") ? rk_describe_libraries(shown)
                 : g_str_has_prefix(name, "auxv:")         ? rk_proc_read(shown->pid, "auxv", &size)
                 : g_str_has_prefix(name, "exec-file:")    ? rk_proc_read_link(shown->pid, "exe")
                 : g_str_has_prefix(name, "features:") ? g_strdup(stub->registers.description->str)
                                                       : NULL;
    return text ? g_bytes_new_take(text, size ? size : strlen(text)) : NULL;
}

static void transfer(RkStub *stub, const char *arguments, GString *reply)
{
    g_autoptr(GBytes) object = strstr(arguments, ":read:") ? read_object(stub, arguments) : NULL;
    if (object) {
        const char *range = strrchr(arguments, ':') + 1;
        size_t size, offset = rk_packet_take_number(&range), length = rk_packet_take_number(&range);
        const char *bytes = g_bytes_get_data(object, &size);
        offset = MIN(offset, size);
        length = MIN(MIN(length, MAX_READ_BYTES), size - offset);
        g_string_assign(reply, offset + length < size ? "m" : "l");
        rk_packet_append_binary(reply, bytes + offset, length);
    }
}

static void list_threads(RkStub *stub, const char *arguments G_GNUC_UNUSED, GString *reply)
{
    RK_FOREACH_VALUE (const RkStubThread, thread, stub->threads) {
        g_string_append_printf(reply, "%cp%x.%x", reply->len ? ',' : 'm', stub->history->rank->pid,
                               thread->tid);
    }
}

static void end_list(RkStub *stub G_GNUC_UNUSED, const char *arguments G_GNUC_UNUSED,
                     GString *reply)
{
    g_string_assign(reply, "l");
}

// gdb is then to kill the process when it quits.
static void deny_attach(RkStub *stub G_GNUC_UNUSED, const char *arguments G_GNUC_UNUSED,
                        GString *reply)
{
    g_string_assign(reply, "0");
}

static bool has_thread(const RkStub *stub, pid_t tid)
{
    RK_FOREACH_VALUE (const RkStubThread, thread, stub->threads) {
        if (thread->tid == tid) {
            return true;
        }
    }
    return false;
}

static void check_thread(RkStub *stub, const char *arguments, GString *reply)
{
    reply_status(reply, has_thread(stub, rk_packet_take_thread(&arguments)));
}

static void select_thread(RkStub *stub, const char *arguments, GString *reply)
{
    bool is_for_registers = *arguments == 'g';
    arguments += *arguments != '\0';
    pid_t tid = rk_packet_take_thread(&arguments);
    stub->selected = is_for_registers && has_thread(stub, tid) ? tid : stub->selected;
    reply_status(reply, true);
}

static void read_registers(RkStub *stub, const char *arguments G_GNUC_UNUSED, GString *reply)
{
    g_autoptr(GByteArray) all = rk_register_set_read(&stub->registers, find_selected(stub));
    rk_packet_append_hex(reply, all->data, stub->reads_xml ? all->len : RK_PLAIN_REGISTER_BYTES);
}

static void write_register(RkStub *stub, const char *arguments, GString *reply)
{
    uint64_t number = rk_packet_take_number(&arguments);
    g_autoptr(GByteArray) value = rk_packet_parse_hex(arguments);
    RkCopy *shown = rk_changes_shown(stub->changes);
    if (!stub->has_threads) {
        rk_changes_save_registers(stub->changes);
    }
    reply_status(reply,
                 rk_register_set_write(&stub->registers, find_selected(stub), number, value));
    ptrace(PTRACE_GETREGS, shown->pid, NULL, &shown->registers);
}

bool rk_stub_is_at_float_trap(const RkStub *stub, pid_t tid)
{
    RK_FOREACH_VALUE (const RkStubThread, thread, stub->threads) {
        if (stub->has_threads && thread->tid == tid) {
            return thread->is_at_float_trap;
        }
    }
    return stub->history->present->is_at_float_trap;
}

static void read_float_port(const RkStub *stub, GString *reply)
{
    if (rk_stub_is_at_float_trap(stub, stub->selected)) {
        RkFloatFault fault = rk_floats_find_fault(rk_changes_shown(stub->changes),
                                                  find_selected(stub), stub->traps.exceptions);
        rk_packet_append_hex(reply, &fault, sizeof fault);
    } else {
        reply_status(reply, false);
    }
}

static void unmask_floats(const RkStub *stub)
{
    RK_FOREACH_VALUE (const RkStubThread, thread, stub->threads) {
        rk_floats_unmask(thread->tid, stub->history->rank->unmasked_exceptions);
    }
}

// Returns false if the order needs other masks than the history has had.
static bool take_float_order(RkStub *stub, const GByteArray *bytes)
{
    RkHistory *history = stub->history;
    RkFloatOrder order = {0};
    memcpy(&order, bytes->data, MIN(bytes->len, sizeof order));
    if (order.exceptions & ~history->rank->unmasked_exceptions) {
        if (history->present != history->rank || history->checkpoints->len > 1 ||
            (history->checkpoints->len > 0 && history->path->len > 0)) {
            return false;
        }
        history->rank->unmasked_exceptions |= order.exceptions;
        bool has_changed = rk_changes_end(stub->changes, true);
        unmask_floats(stub);
        if (!stub->has_threads) {
            rk_history_restart(history, has_changed ? RK_HISTORY_CHANGE : history->limit);
        }
    }
    stub->traps.exceptions = order.exceptions;
    return true;
}

static void read_memory(RkStub *stub, const char *arguments, GString *reply)
{
    uint8_t bytes[MAX_READ_BYTES];
    uint64_t address = rk_packet_take_number(&arguments),
             wanted = rk_packet_take_number(&arguments);
    if (address == RK_FLOAT_PORT && wanted == sizeof(RkFloatFault)) {
        read_float_port(stub, reply);
        return;
    }
    ssize_t size = pread(rk_changes_shown(stub->changes)->memory, bytes, MIN(wanted, sizeof bytes),
                         (off_t)address);
    if (size > 0) {
        rk_packet_append_hex(reply, bytes, size);
    } else {
        reply_status(reply, false);
    }
}

static void write_memory(RkStub *stub, const char *arguments, GString *reply)
{
    uint64_t address = rk_packet_take_number(&arguments);
    rk_packet_take_number(&arguments);
    g_autoptr(GByteArray) bytes = rk_packet_parse_hex(arguments);
    if (bytes->len == 0) {
        reply_status(reply, true);
        return;
    }
    reply_status(reply, address == RK_FLOAT_PORT ? take_float_order(stub, bytes)
                        : stub->has_threads
                            ? rk_copy_write(stub->history->rank, address, bytes->data, bytes->len)
                            : rk_changes_write(stub->changes, address, bytes->data, bytes->len));
}

// The processor cannot watch reads alone. gdb then watches accesses, and leaves out the writes.
static void add_trap(RkStub *stub, const char *arguments, GString *reply)
{
    uint64_t kind = rk_packet_take_number(&arguments), address = rk_packet_take_number(&arguments),
             size = rk_packet_take_number(&arguments);
    uint8_t byte;
    if (kind < TRAP_WRITE) {
        bool ok = rk_copy_read(rk_changes_shown(stub->changes), address, &byte, 1);
        g_array_append_vals(stub->traps.breakpoints, &address, ok);
        reply_status(reply, ok);
    } else if (kind != TRAP_READ) {
        reply_status(reply, (int64_t)address >= 0 && rk_traps_add_watch(&stub->traps, address, size,
                                                                        kind == TRAP_ACCESS));
    }
}

static void remove_trap(RkStub *stub, const char *arguments, GString *reply)
{
    uint64_t kind = rk_packet_take_number(&arguments), address = rk_packet_take_number(&arguments),
             size = rk_packet_take_number(&arguments);
    if (kind < TRAP_WRITE) {
        rk_traps_remove_breakpoint(&stub->traps, address);
    } else {
        rk_traps_remove_watch(&stub->traps, address, size, kind == TRAP_ACCESS);
    }
    reply_status(reply, true);
}

static void find_thread_local(RkStub *stub, const char *arguments, GString *reply)
{
    const RkCopy *shown = rk_changes_shown(stub->changes);
    pid_t tid = rk_packet_take_thread(&arguments);
    uint64_t offset = rk_packet_take_number(&arguments),
             start = rk_find_thread_locals(shown, stub->has_threads ? tid : shown->pid,
                                           rk_packet_take_number(&arguments));
    if (start) {
        g_string_printf(reply, "%" PRIx64, start + offset);
    } else {
        reply_status(reply, false);
    }
}

static void take_order(RkStub *stub, const char *arguments, GString *reply)
{
    g_autoptr(GByteArray) order =
        g_byte_array_append(rk_packet_parse_hex(arguments), (uint8_t *)"", 1);
    bool starts = g_str_equal(order->data, RK_STUB_START);
    if (starts && !stub->has_threads && stub->history->present == stub->history->rank) {
        unmask_floats(stub); // A constructor may have masked them, as libgfortran's does.
        rk_history_restart(stub->history, RK_HISTORY_START);
    }
    stub->packets.has_interruption = false;
    stub->has_hit = false;
    stub->is_continuing = g_str_equal(order->data, RK_STUB_READY_TO_CONTINUE);
    reply_status(reply, starts || stub->is_continuing || g_str_equal(order->data, RK_STUB_READY));
}

const RkPacketHandler rk_query_packets[] = {
    {"qSupported", list_features},
    {"QStartNoAckMode", omit_acks},
    {"qXfer:", transfer},
    {"qfThreadInfo", list_threads},
    {"qsThreadInfo", end_list},
    {"qAttached", deny_attach},
    {"qGetTLSAddr:", find_thread_local},
    {"qRcmd,", take_order},
    {"T", check_thread},
    {"H", select_thread},
    {"g", read_registers},
    {"P", write_register},
    {"m", read_memory},
    {"M", write_memory},
    {"Z", add_trap},
    {"z", remove_trap},
    {NULL},
};
