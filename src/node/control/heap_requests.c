/* heap_requests.c: serves the request of protocol/heap_messages.h. */
#include "common/base/text.h"
#include "common/protocol/heap_messages.h"
#include "node/backend/value_ops.h"
#include "node/checkers/heap_frames.h"
#include "node/checkers/ownership.h"
#include "node/control/heap_tables.h"
#include "node/control/python_values.h"
#include "node/control/rank_call.h"
#include "node/control/read_only_scope.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"
#include "node/symbols/source_text.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

#include <string.h>

enum {
    MAX_PLACES = 6,
    LEAST_ADDRESS = 4096,
};

// What the ranks of one request share.
typedef struct {
    const RkRankCall *call;
    const char *expression;
    RkLog *log; // Only for its binaries, and the time after which they must not have changed.
    RkJudge *judge;
    RkSourceCache *sources;
} Lookup;

static void refuse(const Lookup *lookup, RkInferior *inferior, RkPointerTargetKind kind)
{
    rk_inferior_refuse(inferior, lookup->call->answers, &rk_pointer_target_schema,
                       &(RkPointerTarget){kind});
}

// gdb's own words: a pointer, perhaps after its type or as a smart pointer.
static bool parse_pointer(const char *printed, uint64_t *address)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "^(?:\\(.*?\\) |std::\\w+_ptr<.*get\\(\\) = )?(0x[0-9a-f]+)", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = rk_log_match(regex, printed);
    *address = parts ? g_ascii_strtoull(parts[1], NULL, 0) : 0;
    return parts != NULL;
}

// An array stands for where it begins, and a whole number for the address that it is.
static bool find_in_shape(const Lookup *lookup, RkInferior *inferior, const RkShape *shape,
                          uint64_t *address)
{
    const RkLeaf *leaf = rk_list_length(shape->leaves) == 1 ? shape->leaves->pdata[0] : NULL;
    bool is_whole_number = leaf && (leaf->kind == RK_LEAF_SIGNED || leaf->kind == RK_LEAF_UNSIGNED);
    *address = shape->address;
    bool ok = rk_shape_n_axes(shape) > 0 ? !shape->is_literal && !shape->space && *address
              : shape->is_literal
                  ? is_whole_number && *address >= LEAST_ADDRESS
                  : is_whole_number && leaf->bytes == sizeof *address &&
                        inferior->backend->value->read_memory(inferior, NULL, shape->address,
                                                              address, sizeof *address);
    if (!ok) {
        refuse(lookup, inferior, RK_POINTER_NO_ADDRESS);
    }
    return ok;
}

static bool find_native_array(const Lookup *lookup, RkInferior *inferior, uint64_t *address)
{
    g_autoptr(RkOmission) refusal = NULL;
    g_autoptr(RkShape) shape =
        inferior->backend->value->read_shape(inferior, lookup->expression, &refusal);
    *address = 0;
    if (shape) {
        return find_in_shape(lookup, inferior, shape, address);
    }
    if (refusal->reason == RK_OMIT_NULL_POINTER || refusal->reason == RK_OMIT_UNALLOCATED_TYPE) {
        return true;
    }
    if (refusal->reason == RK_OMIT_DEBUGGER_ERROR || refusal->reason == RK_OMIT_OPTIMIZED_OUT) {
        rk_inferior_refuse(inferior, lookup->call->answers, &rk_omission_schema, refusal);
    } else {
        refuse(lookup, inferior, RK_POINTER_NO_ADDRESS);
    }
    return false;
}

static bool find_native_address(const Lookup *lookup, RkInferior *inferior, uint64_t *address)
{
    g_autoptr(GPtrArray) alone = RK_LIST(inferior);
    G_GNUC_UNUSED g_auto(RkReadOnlyScope) scope =
        rk_read_only_scope_begin(alone, lookup->expression, lookup->call->answers);
    if (alone->len == 0) {
        return false;
    }
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(RkValueResult));
    g_array_append_vals(results, &(RkValueResult){inferior}, 1);
    inferior->backend->value->read_values(
        results, &(RkValuesRequest){.expression = (char *)lookup->expression});
    RkValueResult *result = &g_array_index(results, RkValueResult, 0);
    g_autofree char *problem = result->error;
    g_auto(RkValueList) list = result->list;
    const RkValue *value = rk_list_length(list.values) ? list.values->pdata[0] : NULL;
    if (problem || (value && value->kind == RK_VALUE_ERROR)) {
        rk_inferior_refuse(inferior, lookup->call->answers, &rk_debugger_text_schema,
                           &(RkDebuggerText){problem ? problem : value->text});
        return false;
    }
    return (value && parse_pointer(value->text, address)) ||
           find_native_array(lookup, inferior, address);
}

// Refuses the request if it returns false.
static bool find_address(const Lookup *lookup, RkInferior *inferior, uint64_t *address)
{
    g_autoptr(GPtrArray) alone = RK_LIST(inferior);
    g_autoptr(RkAnswers) shapes = rk_answers_new();
    g_autoptr(GPtrArray) native =
        rk_python_read_shapes(alone, &(RkShapeRequest){(char *)lookup->expression}, shapes);
    if (native->len) {
        return find_native_address(lookup, inferior, address);
    }
    const RkShape *shape =
        shapes->items->len ? rk_answer_as(shapes->items->pdata[0], &rk_shape_schema) : NULL;
    if (!shape) {
        rk_answers_add_all(lookup->call->answers, shapes);
    }
    return shape && find_in_shape(lookup, inferior, shape, address);
}

static void add_place(const Lookup *lookup, RkFrame frame, GPtrArray **places)
{
    if (!rk_list_length(*places) || !((RkPlace *)(*places)->pdata[(*places)->len - 1])->line) {
        rk_source_cache_fill(lookup->sources, &frame, 0, lookup->log->written_us);
    }
    RkPlace *place = rk_schema_list_add(&rk_place_schema, places);
    *place = (RkPlace){
        frame.function ? rk_name_shorten(frame.function) : NULL, frame.file, frame.line,
        frame.line || !frame.module ? NULL : rk_text_intern(rk_text_basename(frame.module)),
        frame.source};
}

// Lists the MPI call if there is one, the user's innermost line, and its callers.
static GPtrArray *list_places(const Lookup *lookup, RkInferior *inferior,
                              const RkHeapTables *tables, uint32_t site)
{
    g_autoptr(GPtrArray) recorded = rk_heap_tables_read_site(inferior, tables, site);
    g_autoptr(GArray) frames = rk_frames_new();
    rk_heap_frames_name(lookup->log, recorded, frames);
    RkOwnership ownership = rk_judge_stack(lookup->judge, frames, false);
    GPtrArray *places = NULL;
    if (ownership.mpi_call && ownership.has_line) {
        add_place(lookup, (RkFrame){ownership.mpi_call}, &places);
    }
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (rk_list_length(places) < MAX_PLACES &&
            (frame == ownership.place ||
             (frame > ownership.place && frame->line && !rk_frame_is_runtime(frame)))) {
            add_place(lookup, *frame, &places);
        }
    }
    return places;
}

static RkPointerTarget find_mapping(const RkInferior *inferior, uint64_t address)
{
    g_autoptr(RkMaps) maps = inferior->pid ? rk_maps_read(inferior->pid) : rk_maps_new();
    const RkMapping *mapping = rk_maps_find(maps, address);
    const char *path = mapping && mapping->path ? mapping->path : "";
    return *path == '/'
               ? (RkPointerTarget){RK_POINTER_INTO_FILE, rk_text_intern(rk_text_basename(path))}
           : g_str_equal(path, "[stack]")    ? (RkPointerTarget){RK_POINTER_INTO_STACK}
           : !mapping && maps->mappings->len ? (RkPointerTarget){RK_POINTER_UNMAPPED}
                                             : (RkPointerTarget){RK_POINTER_ELSEWHERE};
}

static void look_up(const Lookup *lookup, RkInferior *inferior, uint64_t address)
{
    RkPointerTarget target =
        address ? find_mapping(inferior, address) : (RkPointerTarget){RK_POINTER_NULL};
    RkHeapTables tables;
    RkHeapBlock block = {0};
    bool may_be_in_heap = target.kind == RK_POINTER_ELSEWHERE || target.kind == RK_POINTER_UNMAPPED;
    RkHeapTablesState state =
        may_be_in_heap ? rk_heap_tables_read(inferior, &tables) : RK_HEAP_TABLES_ABSENT;
    if (target.kind == RK_POINTER_ELSEWHERE && state == RK_HEAP_TABLES_ABSENT) {
        refuse(lookup, inferior, RK_POINTER_UNRECORDED);
        return;
    }
    if (state == RK_HEAP_TABLES_UNREADABLE ||
        (state == RK_HEAP_TABLES_READ &&
         !rk_heap_tables_find_block(inferior, &tables, address, &block))) {
        refuse(lookup, inferior, RK_POINTER_UNREADABLE_RECORD);
        return;
    }
    if (block.address) {
        int64_t started_us = inferior->pid ? rk_proc_started_us(inferior->pid) : 0;
        lookup->log->written_us = started_us ? started_us : g_get_real_time();
        target = (RkPointerTarget){RK_POINTER_INTO_BLOCK,
                                   .size = (int64_t)block.size,
                                   (int64_t)(address - block.address),
                                   block.family,
                                   block.is_freed,
                                   list_places(lookup, inferior, &tables, block.allocated),
                                   list_places(lookup, inferior, &tables, block.freed)};
    }
    rk_inferior_reply(inferior, lookup->call->answers, &rk_pointer_target_schema, &target);
    rk_schema_clear(&rk_pointer_target_schema, &target);
}

static void find_targets(const RkRankCall *call)
{
    const RkPointerRequest *request = call->body;
    g_autoptr(RkBinaryCache) binary_cache = rk_binary_cache_new();
    g_autofree RkLog *log = g_new0(RkLog, 1);
    log->binary_cache = binary_cache;
    Lookup lookup = {call, request->expression, log, rk_judge_new(), rk_source_cache_new()};
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        uint64_t address;
        if (find_address(&lookup, inferior, &address)) {
            look_up(&lookup, inferior, address);
        }
    }
    rk_judge_free(lookup.judge);
    rk_source_cache_free(lookup.sources);
}

const RkRankHandler rk_heap_handlers[] = {
    {.schema = &rk_pointer_request_schema, .run = find_targets, .needs_stop = true},
    {NULL},
};
