#include "rank/replay/mpi/handles.h"

#include "rank/mpi_check/table.h"
#include "rank/preload/loaded_objects.h"
#include "rank/replay/divergence.h"
#include "rank/replay/mpi/stream.h"

#include <stdio.h>

typedef struct {
    RkWord address;
    int64_t number; // Negative, unlike any handle.
    const char *name;
} Predefined;

static RkTable by_address, by_number;
static RkTable fortran_handles;
static RkTable given_values; // From the recorded value to this process's.
static RkTable copies;       // From an address in MPI to a copy of the number there.

// A variable that the program holds a copy of is found there first, and the library uses that too.
static void note_predefined(const char *name, uintptr_t address, void *unused)
{
    (void)unused;
    int64_t number = -1 - (int64_t)rk_log_checksum(0, name, strlen(name));
    Predefined *known = rk_table_get(&by_number, number) ? NULL : malloc(sizeof *known);
    if (known) {
        *known = (Predefined){address, number, name};
        rk_table_set(&by_number, number, known);
        rk_table_set(&by_address, address, known);
    }
}

static const Predefined *find_predefined(const RkTable *table, uint64_t key)
{
    static bool has_looked;
    if (!has_looked && rk_mpi.abi.kind == RK_ABI_OPEN_MPI) {
        rk_objects_visit_variables("ompi_", note_predefined, NULL);
    }
    has_looked = true;
    return rk_table_get(table, key);
}

int64_t rk_handle_to_number(RkWord handle)
{
    const Predefined *known = find_predefined(&by_address, handle);
    return known ? known->number : (int64_t)handle;
}

RkWord rk_handle_exchange(RkWord handle)
{
    int64_t number = rk_stream_number(rk_handle_to_number(handle));
    const Predefined *known = number < 0 ? find_predefined(&by_number, number) : NULL;
    return known ? known->address : (RkWord)number;
}

const char *rk_handle_find_name(RkWord handle)
{
    const Predefined *known = find_predefined(&by_address, handle);
    return known ? known->name : NULL;
}

static void format_handle(RkWord handle, char *text, size_t size)
{
    const char *name = rk_handle_find_name(handle);
    if (name) {
        snprintf(text, size, "%s", name);
    } else {
        snprintf(text, size, "%#lx", (unsigned long)handle);
    }
}

void rk_handle_check(const char *argument, RkWord handle)
{
    RkWord recorded = rk_handle_exchange(handle);
    if (recorded != handle && rk_is_replaying()) {
        char actual_text[64], recorded_text[64];
        format_handle(handle, actual_text, sizeof actual_text);
        format_handle(recorded, recorded_text, sizeof recorded_text);
        rk_stream_reject_text(argument, actual_text, recorded_text);
    }
}

static uint64_t fortran_key(char kind, int32_t number)
{
    return (uint64_t)kind << 32 | (uint32_t)number;
}

RkWord rk_handle_peek_fortran(char kind, int32_t number)
{
    return (RkWord)rk_table_get(&fortran_handles, fortran_key(kind, number));
}

void rk_handle_set_fortran(char kind, int32_t number, RkWord handle)
{
    rk_table_set(&fortran_handles, fortran_key(kind, number), (void *)handle);
}

// Only for the kinds that are looked up in tables. Open MPI returns NULL for an invalid number.
static RkWord ask_for_c_handle(char kind, int32_t number)
{
    static struct {
        char kind;
        const char *name;
        RkWord (*convert)(int32_t number);
    } converters[] = {{'c', "PMPI_Comm_f2c"}, {'t', "PMPI_Type_f2c"},    {'o', "PMPI_Op_f2c"},
                      {'w', "PMPI_Win_f2c"},  {'q', "PMPI_Request_f2c"}, {'f', "PMPI_File_f2c"}};
    for (size_t i = 0; i < sizeof converters / sizeof *converters; i++) {
        if (converters[i].kind == kind && rk_mpi_is_running()) {
            if (!converters[i].convert) {
                converters[i].convert = rk_abi_find_next(converters[i].name, rk_mpi.abi.comm_rank);
            }
            return converters[i].convert(number);
        }
    }
    return 0;
}

RkWord rk_handle_from_fortran(char kind, int32_t number)
{
    RkWord handle = rk_handle_peek_fortran(kind, number);
    if (!handle) {
        handle = rk_handle_exchange(rk_is_replaying() ? 0 : ask_for_c_handle(kind, number));
        rk_handle_set_fortran(kind, number, handle);
    }
    return handle;
}

void rk_value_give(RkWord value)
{
    RkWord recorded = rk_stream_number((int64_t)value);
    if (recorded && !rk_table_set(&given_values, recorded, (void *)value)) {
        rk_stream_give_up(RK_LIMIT_CALL);
    }
}

// A predefined attribute is the address of an int or an MPI_Aint.
static RkWord copy_number(RkWord address, size_t size)
{
    uint64_t *copy = rk_table_get(&copies, address);
    if (!copy && rk_is_replaying()) {
        rk_table_set(&copies, address, copy = rk_stream_allocate(1, sizeof *copy));
    }
    RkWord result = rk_is_replaying() ? (RkWord)copy : address;
    rk_stream_bytes((void *)result, size);
    return result;
}

RkWord rk_value_take(RkWord value, bool may_point)
{
    value = rk_stream_number((int64_t)value);
    RkWord given = (RkWord)rk_table_get(&given_values, value);
    size_t size = 0;
    if (!given && may_point && !rk_is_replaying() && rk_mpi_is_readable(value, sizeof(int))) {
        size = rk_mpi_is_readable(value, sizeof(uint64_t)) ? sizeof(uint64_t) : sizeof(int);
    }
    size = rk_stream_count(size, sizeof(uint64_t));
    return size ? copy_number(value, size) : given ? given : value;
}
