#include "rank/mpi_check/datatypes.h"

#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/sites.h"

#include <string.h>

enum {
    MAX_DEPTH = 16,
    MAX_LAID_OUT_BYTES = 2 << 20,
    MAX_BLOCKS = 1 << 14,
    MAX_NAME_BYTES = 256,
    MARK = 0x41, // Any floating-point value of these bytes is a plain number.
};

static const struct {
    const char *name;
    RkBasic first, second;
} pairs[] = {
    {"MPI_2INT", RK_BASIC_INT, RK_BASIC_INT},
    {"MPI_2INTEGER", RK_BASIC_INTEGER, RK_BASIC_INTEGER},
    {"MPI_2REAL", RK_BASIC_REAL, RK_BASIC_REAL},
    {"MPI_2DOUBLE_PRECISION", RK_BASIC_DOUBLE_PRECISION, RK_BASIC_DOUBLE_PRECISION},
    {"MPI_SHORT_INT", RK_BASIC_SHORT, RK_BASIC_INT},
    {"MPI_LONG_INT", RK_BASIC_LONG, RK_BASIC_INT},
    {"MPI_FLOAT_INT", RK_BASIC_FLOAT, RK_BASIC_INT},
    {"MPI_DOUBLE_INT", RK_BASIC_DOUBLE, RK_BASIC_INT},
    {"MPI_LONG_DOUBLE_INT", RK_BASIC_LONG_DOUBLE, RK_BASIC_INT},
};

static void read_named(RkWord handle, RkType *type)
{
    char name[MAX_NAME_BYTES] = "";
    rk_mpi.abi.type_get_name(handle, name, &(int){0});
    for (unsigned basic = 0; basic < RK_N_BASICS; basic++) {
        if (strcmp(name, rk_basic_name(basic)) == 0) {
            type->runs[type->n_runs++] = (RkTraceRun){1, basic, type->bytes};
        }
    }
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (strcmp(name, pairs[i].name) != 0) {
            continue;
        }
        type->is_pair = true;
        if (pairs[i].first == pairs[i].second) {
            type->runs[type->n_runs++] = (RkTraceRun){2, pairs[i].first, type->bytes / 2};
        } else {
            type->runs[type->n_runs++] = (RkTraceRun){1, pairs[i].first, type->bytes - sizeof(int)};
            type->runs[type->n_runs++] = (RkTraceRun){1, pairs[i].second, sizeof(int)};
        }
    }
}

static bool append_run(RkType *type, RkTraceRun run, int64_t times)
{
    RkTraceRun *last = type->n_runs ? &type->runs[type->n_runs - 1] : NULL;
    if (!last || last->basic != run.basic) {
        if (type->n_runs == RK_TRACE_MAX_RUNS) {
            return false;
        }
        last = &type->runs[type->n_runs++];
        *last = (RkTraceRun){0, run.basic, run.bytes};
    }
    int64_t count = last->count + run.count * times;
    last->count = count;
    return times <= INT32_MAX && count <= INT32_MAX;
}

// Appends the signature of @count items of @member.
static bool append_member(RkType *type, const RkType *member, int64_t count)
{
    int64_t period = 0;
    for (int i = 0; i < member->n_runs; i++) {
        period += (int64_t)member->runs[i].count * member->runs[i].bytes;
    }
    if (!count || !member->bytes || !period) {
        return !count || !member->bytes;
    }
    int64_t times = member->bytes / period * count;
    if (member->n_runs == 1) {
        return append_run(type, member->runs[0], times);
    }
    bool fits = true;
    for (int64_t i = 0; fits && i < times * member->n_runs; i++) {
        fits = append_run(type, member->runs[i % member->n_runs], 1);
    }
    return fits;
}

// Only a struct has several members, and its block lengths follow its count. Any other datatype
// repeats its one member. Returns whether it is one that must be freed.
static bool read_signature(RkWord handle, RkType *type, int depth)
{
    RkEnvelope envelope = rk_library_read_envelope(handle);
    rk_mpi.abi.type_size_x(handle, &type->bytes);
    if (!envelope.n_types && !envelope.n_counts) {
        read_named(handle, type);
        return false;
    }
    int *integers = calloc(envelope.n_integers + 1, sizeof *integers);
    intptr_t *addresses = calloc(envelope.n_addresses + 1, sizeof *addresses);
    int64_t *counts = calloc(envelope.n_counts + 1, sizeof *counts);
    RkWord *members = calloc(envelope.n_types + 1, sizeof *members);
    bool has_members =
        depth < MAX_DEPTH && integers && addresses && counts && members &&
        (envelope.n_counts
             ? rk_mpi.type_get_contents_c(handle, envelope.n_integers, envelope.n_addresses,
                                          envelope.n_counts, envelope.n_types, integers, addresses,
                                          counts, members)
             : rk_mpi.type_get_contents(handle, (int)envelope.n_integers, (int)envelope.n_addresses,
                                        (int)envelope.n_types, integers, addresses, members)) == 0;
    bool is_known = has_members;
    // Large counts stand for addresses too.
    type->has_addresses =
        !has_members || (envelope.n_integers && envelope.n_addresses) || envelope.n_counts > 2;
    for (int i = 0; has_members && i < envelope.n_types; i++) {
        RkWord inner = rk_abi_handle_at(&rk_mpi.abi, (RkWord)members, i);
        RkType member = {0};
        if (read_signature(inner, &member, depth + 1)) {
            rk_mpi.type_free(&inner);
        }
        type->has_addresses |= member.has_addresses;
        if (envelope.n_types == 1) {
            memcpy(type->runs, member.runs, sizeof member.runs);
            type->n_runs = member.n_runs;
        } else {
            is_known =
                is_known &&
                append_member(type, &member, envelope.n_counts ? counts[i + 1] : integers[i + 1]);
        }
    }
    type->n_runs = is_known ? type->n_runs : 0;
    free(integers);
    free(addresses);
    free(counts);
    free(members);
    return true;
}

// MPI may copy a long double without its padding.
static bool has_padded_elements(const RkType *type)
{
    for (int i = 0; i < type->n_runs; i++) {
        RkTraceRun run = type->runs[i];
        if (run.bytes > (rk_basic_class(run.basic) == RK_CLASS_COMPLEX ? 16 : 8)) {
            return true;
        }
    }
    return type->n_runs == 0;
}

static void read_blocks(RkType *type, const char *image, int64_t length)
{
    RkSpan *blocks = malloc(MAX_BLOCKS * sizeof *blocks);
    size_t n_blocks = 0;
    int64_t n_marked = 0;
    const char *at = image;
    while (blocks && (at = memchr(at, MARK, image + length - at)) && n_blocks < MAX_BLOCKS) {
        int64_t low = type->span.low + (at - image), bytes = (int64_t)strlen(at);
        blocks[n_blocks++] = (RkSpan){low, low + bytes};
        n_marked += bytes;
        at += bytes;
    }
    RkSpan *kept = n_blocks && !at ? malloc(n_blocks * sizeof *kept) : NULL;
    if (kept) {
        type->blocks = type->shared.array = memcpy(kept, blocks, n_blocks * sizeof *kept);
        type->n_blocks = n_blocks;
        type->overlaps_itself = n_marked < type->bytes;
    }
    free(blocks);
}

// MPI unpacks one item into zeros, which shows the layout whichever way the datatype was made.
static void read_layout(RkWord handle, RkType *type)
{
    int64_t length = type->span.high - type->span.low;
    bool is_large = length > MAX_LAID_OUT_BYTES || type->bytes > MAX_LAID_OUT_BYTES;
    if (length == type->bytes && (type->is_predefined || (is_large && !type->has_addresses))) {
        type->blocks = &type->span;
        type->n_blocks = 1;
    } else if (!is_large && type->bytes > 0 && !has_padded_elements(type)) {
        char *packed = malloc(type->bytes), *image = calloc(length + 1, 1);
        if (packed && image &&
            rk_mpi.unpack(memset(packed, MARK, type->bytes), (int)type->bytes, &(int){0},
                          (uintptr_t)image - type->span.low, 1, handle,
                          rk_mpi.abi.comm_self) == 0) {
            read_blocks(type, image, length);
        }
        free(packed);
        free(image);
    }
}

static RkType *describe(RkWord handle)
{
    static uint64_t n_described;
    RkType *type = rk_shared_hold(calloc(1, sizeof *type));
    if (type) {
        type->serial = ++n_described;
        type->is_predefined = !read_signature(handle, type, 0);
        int64_t length = 0;
        rk_mpi.type_get_extent(handle, &(int64_t){0}, &type->extent);
        rk_mpi.type_get_true_extent(handle, &type->span.low, &length);
        type->span.high = type->span.low + length;
        read_layout(handle, type);
    }
    return type;
}

// MPI is asked only about a handle that is sure to be valid, since it would end the job otherwise.
RkType *rk_datatypes_use(RkMpiCall *call, int position, RkWord handle)
{
    if (handle == rk_mpi.abi.datatype_null || !handle) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NULL_HANDLE});
        return NULL;
    }
    RkHandle *known = rk_handles_find('t', handle);
    if (!known && rk_abi_is_predefined_datatype(&rk_mpi.abi, handle)) {
        known = rk_handles_add('t', handle, 0);
    }
    if (known && !known->n_references) {
        rk_refuse(call, position,
                  (RkTraceMistake){RK_PROBLEM_FREED_HANDLE, .other_site = known->freed});
    } else if (known && known->is_uncommitted) {
        rk_refuse(call, position,
                  (RkTraceMistake){RK_PROBLEM_UNCOMMITTED, .other_site = known->made});
    } else if (known && !known->details && !known->may_be_uncommitted) {
        known->details = describe(handle);
    }
    return known ? known->details : NULL;
}

bool rk_buffer_find_span(const RkBuffer *buffer, RkSpan *span)
{
    const RkType *type = buffer->type;
    int64_t last;
    if (!type || buffer->count <= 0 || type->bytes <= 0 ||
        __builtin_mul_overflow(buffer->count - 1, type->extent, &last) || last > INT64_MAX / 4 ||
        last < INT64_MIN / 4) {
        return false;
    }
    *span =
        (RkSpan){type->span.low + (last < 0 ? last : 0), type->span.high + (last > 0 ? last : 0)};
    return true;
}

size_t rk_datatypes_write(const RkType *type, int64_t count, RkTraceData *data)
{
    *data = (RkTraceData){count ? -1 : 0};
    int64_t bytes;
    if (type && count > 0 && !__builtin_mul_overflow(count, type->bytes, &bytes)) {
        *data = (RkTraceData){bytes, type->n_runs};
        memcpy(data->runs, type->runs, type->n_runs * sizeof *type->runs);
    }
    return sizeof *data + data->n_runs * sizeof *data->runs;
}
