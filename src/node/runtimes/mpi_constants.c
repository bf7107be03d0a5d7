#include "node/runtimes/mpi_constants.h"

#include "common/base/text.h"

#include <string.h>

enum {
    MAX_PROBES = 4096,
    OPEN_MPI_OBJECT_BYTES = 512, // Its predefined objects are padded to this size, or more.
    OPEN_MPI_SIZE_OFFSET = 24,   // opal_datatype_t.size
    MPICH_BUILTIN = 1,           // In the top two bits of a handle; 0 there is a null handle.
};

// Without "MPI_ERR_", by value from 1.
static const char *const error_classes[] = {
    [RK_INTERFACE_UNKNOWN] = "",
    [RK_INTERFACE_OPEN_MPI] =
        ("BUFFER COUNT TYPE TAG COMM RANK REQUEST ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE"
         " OTHER INTERN IN_STATUS PENDING ACCESS AMODE ASSERT BAD_FILE BASE CONVERSION DISP "
         "DUP_DATAREP FILE_EXISTS FILE_IN_USE FILE INFO_KEY INFO_NOKEY INFO_VALUE INFO IO KEYVAL "
         "LOCKTYPE NAME NO_MEM NOT_SAME NO_SPACE NO_SUCH_FILE PORT QUOTA READ_ONLY RMA_CONFLICT "
         "RMA_SYNC SERVICE SIZE SPAWN UNSUPPORTED_DATAREP UNSUPPORTED_OPERATION WIN - - - - - - - "
         "- - - - - - - RMA_RANGE RMA_ATTACH RMA_FLAVOR RMA_SHARED"),
    [RK_INTERFACE_MPICH] =
        ("BUFFER COUNT TYPE TAG COMM RANK ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE OTHER "
         "INTERN IN_STATUS PENDING REQUEST ACCESS AMODE BAD_FILE CONVERSION DUP_DATAREP "
         "FILE_EXISTS FILE_IN_USE FILE INFO INFO_KEY INFO_VALUE INFO_NOKEY IO NAME NO_MEM NOT_SAME"
         " NO_SPACE NO_SUCH_FILE PORT QUOTA READ_ONLY SERVICE SPAWN UNSUPPORTED_DATAREP "
         "UNSUPPORTED_OPERATION WIN BASE LOCKTYPE KEYVAL RMA_CONFLICT RMA_SYNC SIZE DISP ASSERT - "
         "RMA_RANGE RMA_ATTACH RMA_SHARED RMA_FLAVOR - - - - - - - - - - - - - - - - SESSION "
         "PROC_ABORTED VALUE_TOO_LARGE"),
    [RK_INTERFACE_STANDARD] =
        ("BUFFER COUNT TYPE TAG COMM RANK REQUEST ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE "
         "OTHER INTERN PENDING IN_STATUS"),
};

// clang-format off
static const struct {
    uint32_t value;
    const char *name;
} mpich_handles[] = {
    {0x4c000101, "MPI_CHAR"}, {0x4c000118, "MPI_SIGNED_CHAR"}, {0x4c000102, "MPI_UNSIGNED_CHAR"},
    {0x4c00010d, "MPI_BYTE"}, {0x4c00040e, "MPI_WCHAR"}, {0x4c000203, "MPI_SHORT"},
    {0x4c000204, "MPI_UNSIGNED_SHORT"}, {0x4c000405, "MPI_INT"}, {0x4c000406, "MPI_UNSIGNED"},
    {0x4c000807, "MPI_LONG"}, {0x4c000808, "MPI_UNSIGNED_LONG"}, {0x4c00040a, "MPI_FLOAT"},
    {0x4c00080b, "MPI_DOUBLE"}, {0x4c00100c, "MPI_LONG_DOUBLE"}, {0x4c000809, "MPI_LONG_LONG_INT"},
    {0x4c000819, "MPI_UNSIGNED_LONG_LONG"}, {0x4c00010f, "MPI_PACKED"}, {0x4c000010, "MPI_LB"},
    {0x4c000011, "MPI_UB"}, {0x8c000000, "MPI_FLOAT_INT"}, {0x8c000001, "MPI_DOUBLE_INT"},
    {0x8c000002, "MPI_LONG_INT"}, {0x8c000003, "MPI_SHORT_INT"}, {0x4c000816, "MPI_2INT"},
    {0x8c000004, "MPI_LONG_DOUBLE_INT"}, {0x4c00081e, "MPI_COMPLEX"},
    {0x4c001022, "MPI_DOUBLE_COMPLEX"}, {0x4c00041d, "MPI_LOGICAL"}, {0x4c00041c, "MPI_REAL"},
    {0x4c00081f, "MPI_DOUBLE_PRECISION"}, {0x4c00041b, "MPI_INTEGER"}, {0x4c000820, "MPI_2INTEGER"},
    {0x4c000821, "MPI_2REAL"}, {0x4c001023, "MPI_2DOUBLE_PRECISION"}, {0x4c00011a, "MPI_CHARACTER"},
    {0x4c000427, "MPI_REAL4"}, {0x4c000829, "MPI_REAL8"}, {0x4c00102b, "MPI_REAL16"},
    {0x4c000828, "MPI_COMPLEX8"}, {0x4c00102a, "MPI_COMPLEX16"}, {0x4c00202c, "MPI_COMPLEX32"},
    {0x4c00012d, "MPI_INTEGER1"}, {0x4c00022f, "MPI_INTEGER2"}, {0x4c000430, "MPI_INTEGER4"},
    {0x4c000831, "MPI_INTEGER8"}, {0x4c000137, "MPI_INT8_T"}, {0x4c000238, "MPI_INT16_T"},
    {0x4c000439, "MPI_INT32_T"}, {0x4c00083a, "MPI_INT64_T"}, {0x4c00013b, "MPI_UINT8_T"},
    {0x4c00023c, "MPI_UINT16_T"}, {0x4c00043d, "MPI_UINT32_T"}, {0x4c00083e, "MPI_UINT64_T"},
    {0x4c00013f, "MPI_C_BOOL"}, {0x4c000840, "MPI_C_FLOAT_COMPLEX"},
    {0x4c001041, "MPI_C_DOUBLE_COMPLEX"}, {0x4c002042, "MPI_C_LONG_DOUBLE_COMPLEX"},
    {0x4c000843, "MPI_AINT"}, {0x4c000844, "MPI_OFFSET"}, {0x4c000845, "MPI_COUNT"},
    {0x4c000133, "MPI_CXX_BOOL"}, {0x4c000834, "MPI_CXX_FLOAT_COMPLEX"},
    {0x4c001035, "MPI_CXX_DOUBLE_COMPLEX"}, {0x4c002036, "MPI_CXX_LONG_DOUBLE_COMPLEX"},
    {0x58000001, "MPI_MAX"}, {0x58000002, "MPI_MIN"}, {0x58000003, "MPI_SUM"},
    {0x58000004, "MPI_PROD"}, {0x58000005, "MPI_LAND"}, {0x58000006, "MPI_BAND"},
    {0x58000007, "MPI_LOR"}, {0x58000008, "MPI_BOR"}, {0x58000009, "MPI_LXOR"},
    {0x5800000a, "MPI_BXOR"}, {0x5800000b, "MPI_MINLOC"}, {0x5800000c, "MPI_MAXLOC"},
    {0x5800000d, "MPI_REPLACE"}, {0x5800000e, "MPI_NO_OP"}, {0x44000000, "MPI_COMM_WORLD"},
    {0x44000001, "MPI_COMM_SELF"}, {0x48000000, "MPI_GROUP_EMPTY"},
};
// clang-format on

static const struct {
    char letter;
    uint8_t mpich_kind; // Bits 26 to 29 of MPICH's handles.
    const char *null_name;
} kinds[] = {
    {'c', 1, "MPI_COMM_NULL"},     {'g', 2, "MPI_GROUP_NULL"}, {'t', 3, "MPI_DATATYPE_NULL"},
    {'f', 0, "MPI_FILE_NULL"},     {'o', 6, "MPI_OP_NULL"},    {'w', 8, "MPI_WIN_NULL"},
    {'q', 11, "MPI_REQUEST_NULL"},
};

const RkMpiConstants *rk_mpi_constants(RkMpiInterface interface)
{
    static const RkMpiConstants open_mpi = {-1, -1, -2, -4, 1},
                                mpich = {-2, -1, -1, -3, UINT64_MAX},
                                standard = {-1, -2, -3, -4, 1};
    return interface == RK_INTERFACE_MPICH      ? &mpich
           : interface == RK_INTERFACE_STANDARD ? &standard
                                                : &open_mpi;
}

const char *rk_mpi_name_error_class(RkMpiInterface interface, int error_class)
{
    if (interface >= G_N_ELEMENTS(error_classes) || error_class < 1) {
        return NULL;
    }
    g_auto(GStrv) names = g_strsplit(error_classes[interface], " ", -1);
    return (guint)error_class <= g_strv_length(names) && names[error_class - 1][0] != '-'
               ? rk_text_intern_printf("MPI_ERR_%s", names[error_class - 1])
               : NULL;
}

uint64_t rk_mpi_handle_mask(RkMpiInterface interface, char letter)
{
    return interface == RK_INTERFACE_MPICH && letter != 'f' ? UINT32_MAX : UINT64_MAX;
}

static bool find_logged(const RkProcessView *view, uint64_t value, RkLoggedHandle *slot)
{
    uint32_t n_slots = view->log.n_handle_slots;
    for (uint32_t i = 0; i < MIN(n_slots, MAX_PROBES); i++) {
        uint32_t index = (rk_call_log_first_slot(value, n_slots) + i) % n_slots;
        if (!rk_process_view_read(view, view->log.handles + index * sizeof *slot, slot,
                                  sizeof *slot) ||
            !slot->kind) {
            return false;
        }
        if (slot->handle == value) {
            return true;
        }
    }
    return false;
}

static void describe_mpich(unsigned kind, uint64_t value, RkMpiHandle *handle)
{
    if (!kind) {
        return; // A file's handle is a pointer.
    }
    handle->is_invalid = (value >> 26 & 0xf) != kind;
    handle->is_null = !handle->is_invalid && value >> 30 == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(mpich_handles) && !handle->is_invalid; i++) {
        if (mpich_handles[i].value == value) {
            handle->name = rk_text_intern(mpich_handles[i].name);
            handle->logged.size = value >> 30 == MPICH_BUILTIN ? (int64_t)(value >> 8 & 0xff) : -1;
        }
    }
}

// Each predefined object holds its own name, at an offset that differs between versions.
static void describe_open_mpi(const RkProcessView *view, uint64_t value, RkMpiHandle *handle)
{
    char object[OPEN_MPI_OBJECT_BYTES + 1] = "";
    size_t size =
        rk_memory_read_constant(view->snapshot->memory, value, object, OPEN_MPI_OBJECT_BYTES);
    handle->is_invalid = !rk_maps_find(view->snapshot->maps, value) || value % sizeof value;
    for (size_t at = 0; at < size && !handle->is_invalid && !handle->name; at += sizeof(int)) {
        const char *name = object + at;
        if (g_str_has_prefix(name, "MPI_") && (!at || !g_ascii_isprint(name[-1])) &&
            !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")]) {
            handle->name = rk_text_intern(name);
            handle->is_null = g_str_has_suffix(name, "_NULL");
            memcpy(&handle->logged.size, object + OPEN_MPI_SIZE_OFFSET, sizeof(int64_t));
        }
    }
}

static bool is_open_mpi_null(const RkProcessView *view, char letter, uint64_t value)
{
    const char *symbol = letter == 'g'   ? "ompi_mpi_group_null"
                         : letter == 'f' ? "ompi_mpi_file_null"
                         : letter == 'w' ? "ompi_mpi_win_null"
                         : letter == 'q' ? "ompi_request_null"
                                         : NULL;
    const char *program = view->snapshot->executable;
    // The program may hold its own copy of the variable.
    return symbol && (value == rk_process_view_find_symbol(view, "libmpi.so*", symbol) ||
                      (program && value == rk_process_view_find_symbol(
                                               view, rk_text_basename(program), symbol)));
}

RkMpiHandle rk_mpi_handle_describe(const RkProcessView *view, char letter, uint64_t value)
{
    RkMpiInterface interface = view->log.interface;
    RkMpiHandle handle = {.logged.size = -1};
    size_t row = 0;
    while (row + 1 < G_N_ELEMENTS(kinds) && kinds[row].letter != letter) {
        row++;
    }
    RkLoggedHandle logged;
    if (find_logged(view, value, &logged) && logged.kind == rk_handle_kind_from_letter(letter)) {
        handle.logged = logged;
        return handle;
    }
    if (!value) {
        handle.is_null = letter == 'f';
        handle.is_invalid = !handle.is_null;
    } else if (interface == RK_INTERFACE_MPICH) {
        describe_mpich(kinds[row].mpich_kind, value, &handle);
    } else if (interface == RK_INTERFACE_OPEN_MPI && is_open_mpi_null(view, letter, value)) {
        handle.is_null = true;
    } else if (interface == RK_INTERFACE_OPEN_MPI && strchr("cto", letter)) {
        describe_open_mpi(view, value, &handle);
    }
    handle.name = handle.is_null ? rk_text_intern(kinds[row].null_name) : handle.name;
    if (letter != 't') {
        handle.logged.size = g_strcmp0(handle.name, "MPI_COMM_WORLD") == 0
                                 ? (int64_t)view->log.world_size
                             : g_strcmp0(handle.name, "MPI_COMM_SELF") == 0 ? 1
                                                                            : -1;
    }
    return handle;
}
