#include "faces/web/arrays.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/leaf_numbers.h"
#include "faces/web/web_messages.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/value_text.h"
#include "front_end/session/slice_origins.h"
#include "front_end/session/value_bytes.h"

#include <string.h>

enum {
    MAX_RANKS = 256,
    MAX_NUMBERS = 1 << 20, // Of all ranks together.
    MAX_SPAN_BYTES = 1 << 28,
    READ_BYTES = 1 << 20,
    MAX_FIELDS = 256,
};

typedef struct {
    char *expression;
    char *ranks; // NULL for the focus.
    char *field; // Of an element that has several numbers. NULL for the first.
} RkWebArrayRequest;

typedef struct {
    int64_t lower, step; // The subscripts of a slice are those in the whole array.
    int64_t count;
    int64_t shown; // How many of its indices are sent.
} RkWebAxis;

typedef struct {
    uint32_t rank;
    char *type;
    bool fortran;
    GPtrArray *axes; // RkWebAxis, the slowest first.
    char **fields;
    char *field; // The one that is sent.
    RkLeafKind kind;
    uint32_t bytes; // Of a number in the program. Reals other than floats are sent as doubles.
    GBytes *data;
} RkWebLocalArray;

typedef enum {
    LEFT_OUT_RUNNING,
    LEFT_OUT_GONE, // They have ended, were released, or are out of reach.
    LEFT_OUT_OTHER_APP,
    LEFT_OUT_TOO_MANY,
    LEFT_OUT_OWN_ROWS, // The array has several axes, so only one rank's is sent.
    LEFT_OUT_OTHER_TYPE,
    LEFT_OUT_FAILED,
} LeftOutReason;

typedef struct {
    const char *app;
    RkRankSet *ranks;
    LeftOutReason reason;
    char *detail; // The other type, or the error.
} RkWebLeftOut;

typedef struct {
    const char *app;
    char *expression;
    GPtrArray *arrays;   // RkWebLocalArray
    GPtrArray *left_out; // RkWebLeftOut, for all other ranks that were asked for.
} RkWebArray;

static const RkEnum reason_enum = RK_ENUM(LeftOutReason, "running", "gone", "other-app", "too-many",
                                          "own-rows", "other-type", "failed");

// clang-format off
const RkSchema rk_web_array_request_schema = RK_SCHEMA(WebArrayRequest,
    RK_FIELD(RkWebArrayRequest, expression, STRING, true),
    RK_FIELD(RkWebArrayRequest, ranks, STRING),
    RK_FIELD(RkWebArrayRequest, field, STRING));

static const RkSchema axis_schema = RK_SCHEMA(WebAxis,
    RK_FIELD(RkWebAxis, lower, I64, true),
    RK_FIELD(RkWebAxis, step, I64, true),
    RK_FIELD(RkWebAxis, count, I64, true),
    RK_FIELD(RkWebAxis, shown, I64, true));

static const RkSchema local_array_schema = RK_SCHEMA(WebLocalArray,
    RK_FIELD(RkWebLocalArray, rank, U32, true),
    RK_FIELD(RkWebLocalArray, type, STRING, true),
    RK_FIELD(RkWebLocalArray, fortran, BOOL, true),
    RK_FIELD(RkWebLocalArray, axes, LIST, true, .schema = &axis_schema),
    RK_FIELD(RkWebLocalArray, fields, STRINGS, true),
    RK_FIELD(RkWebLocalArray, field, STRING, true),
    RK_FIELD(RkWebLocalArray, kind, ENUM, .enumeration = &rk_leaf_kind_enum),
    RK_FIELD(RkWebLocalArray, bytes, U32, true),
    RK_FIELD(RkWebLocalArray, data, BYTES, true));

static const RkSchema left_out_schema = RK_SCHEMA(WebLeftOut,
    RK_FIELD(RkWebLeftOut, app, TEXT, true),
    RK_FIELD(RkWebLeftOut, ranks, RANKS, true),
    RK_FIELD(RkWebLeftOut, reason, ENUM, .enumeration = &reason_enum),
    RK_FIELD(RkWebLeftOut, detail, STRING));

const RkSchema rk_web_array_schema = RK_SCHEMA(WebArray,
    RK_FIELD(RkWebArray, app, TEXT, true),
    RK_FIELD(RkWebArray, expression, STRING, true),
    RK_FIELD(RkWebArray, left_out, LIST, true, .schema = &left_out_schema),
    RK_FIELD(RkWebArray, arrays, LIST, true, .schema = &local_array_schema));
// clang-format on

// Returns an RkLeaf for each single number of an element.
static GArray *list_fields(const RkShape *shape)
{
    GArray *fields = g_array_new(false, false, sizeof(RkLeaf));
    RK_FOREACH (const RkLeaf, leaf, shape->leaves) {
        for (uint32_t i = 0; i < leaf->count && leaf->kind != RK_LEAF_TEXT && !leaf->n_bits &&
                             fields->len < MAX_FIELDS;
             i++) {
            RkLeaf field = {leaf->count > 1 ? rk_text_intern_printf("%s #%u", leaf->name, i + 1)
                                            : leaf->name,
                            leaf->kind,
                            leaf->offset + i * leaf->bytes,
                            leaf->bytes,
                            1,
                            .is_bfloat = leaf->is_bfloat,
                            .is_negated = leaf->is_negated};
            g_array_append_val(fields, field);
        }
    }
    return fields;
}

// The part of a rank's array that is sent. Its axes run from the slowest to the fastest.
typedef struct {
    size_t n_axes;
    const RkAxis *axes[RK_MAX_DIMENSIONS];
    int64_t counts[RK_MAX_DIMENSIONS];
    int64_t n_numbers, span_bytes;
} Window;

static Window fit_window(const RkShape *shape, int64_t room)
{
    Window window = {rk_shape_n_axes(shape), .n_numbers = 1, .span_bytes = shape->element_bytes};
    for (size_t i = window.n_axes; i-- > 0;) {
        const RkAxis *axis = window.axes[i] =
            rk_shape_axis(shape, shape->is_fortran ? window.n_axes - 1 - i : i);
        int64_t most = MIN(room / MAX(window.n_numbers, 1),
                           (MAX_SPAN_BYTES - window.span_bytes) / MAX(axis->stride, 1) + 1);
        window.counts[i] = MIN(axis->count, MAX(most, 1));
        window.n_numbers *= window.counts[i];
        window.span_bytes += MAX(window.counts[i] - 1, 0) * axis->stride;
    }
    return window;
}

static char *read_span(RkApp *app, const RkRankValue *rank_value, size_t size, GError **error)
{
    const RkShape *shape = rank_value->shape;
    RkRankReader reader = rk_rank_values_reader(app, rank_value);
    g_autofree char *bytes = g_malloc0(size + sizeof shape->address);
    if (shape->is_literal) {
        memcpy(bytes, &shape->address, sizeof shape->address);
    }
    for (size_t at = 0; at < size && !shape->is_literal; at += READ_BYTES) {
        if (!reader.read(rank_value, shape->address + at, bytes + at, MIN(size - at, READ_BYTES),
                         reader.data, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&bytes);
}

// A browser has no long double, and no real of 2 bytes.
static bool is_sent_as_double(const RkLeaf *field)
{
    return field->kind == RK_LEAF_REAL && field->bytes != sizeof(float);
}

static GBytes *pack_numbers(const Window *window, const RkLeaf *field, const char *span)
{
    GByteArray *packed = g_byte_array_new();
    int64_t index[RK_MAX_DIMENSIONS] = {0};
    for (int64_t n = 0; n < window->n_numbers; n++) {
        const char *at = span + field->offset;
        for (size_t i = 0; i < window->n_axes; i++) {
            at += index[i] * window->axes[i]->stride;
        }
        if (is_sent_as_double(field)) {
            double number = (double)rk_leaf_load(field, at);
            g_byte_array_append(packed, (guint8 *)&number, sizeof number);
        } else {
            g_byte_array_append(packed, (const guint8 *)at, field->bytes);
            if (field->is_negated) {
                rk_leaf_negate(field, (char *)packed->data + packed->len - field->bytes);
            }
        }
        rk_index_advance(index, window->counts, window->n_axes, SIZE_MAX);
    }
    return g_byte_array_free_to_bytes(packed);
}

// Lists the fields in @array, and returns the one that is @wanted, or else the first.
static RkLeaf choose_field(const RkShape *shape, const char *wanted, RkWebLocalArray *array)
{
    g_autoptr(GArray) fields = list_fields(shape);
    RkLeaf chosen = {"", RK_LEAF_REAL, 0, sizeof(double)};
    array->fields = g_new0(char *, fields->len + 1);
    for (size_t i = 0; i < fields->len; i++) {
        const RkLeaf *field = &g_array_index(fields, RkLeaf, i);
        chosen = i == 0 || g_strcmp0(field->name, wanted) == 0 ? *field : chosen;
        array->fields[i] = g_strdup(field->name);
    }
    array->field = g_strdup(chosen.name);
    array->kind = chosen.kind;
    array->bytes = chosen.bytes;
    return chosen;
}

// Fills in @array with at most @room numbers.
static bool read_local_array(RkApp *app, const RkRankValue *rank_value, const char *wanted,
                             int64_t room, RkWebLocalArray *array, GError **error)
{
    const RkShape *shape = rank_value->shape;
    if (shape->is_unreadable) {
        g_autofree char *reason = rk_omission_describe(shape->omissions->pdata[0]);
        return rk_fail(error, RK_ERROR_TARGET, "%s", reason);
    }
    g_autofree char *type = rk_shape_format_type(shape);
    RkLeaf field = choose_field(shape, wanted, array);
    Window window = fit_window(shape, room);
    if (shape->is_text || shape->is_keyed || (!array->fields[0] && window.n_numbers > 0) ||
        (field.bytes > sizeof(double) && field.kind != RK_LEAF_REAL)) {
        return rk_fail(error, RK_ERROR_USAGE, "a %s holds no numbers that can be drawn", type);
    }
    array->rank = rank_value->rank;
    array->type = rk_web_printable(type);
    array->fortran = shape->is_fortran;
    for (size_t i = 0; i < window.n_axes; i++) {
        *(RkWebAxis *)rk_schema_list_add(&axis_schema, &array->axes) =
            (RkWebAxis){window.axes[i]->lower, 1, window.axes[i]->count, window.counts[i]};
    }
    g_autofree char *span =
        read_span(app, rank_value, window.n_numbers ? window.span_bytes : 0, error);
    array->data = span ? pack_numbers(&window, &field, span) : NULL;
    return span != NULL;
}

static RkRankSet *take_first(const RkRankSet *ranks, uint32_t count)
{
    RkRankSet *first = rk_rank_set_new();
    for (uint32_t rank = 0; count-- > 0 && (rank = rk_rank_set_next(ranks, rank)) != RK_NO_RANK;
         rank++) {
        rk_rank_set_add(first, rank);
    }
    return first;
}

// @detail may be NULL.
static void leave_out(RkWebArray *whole, const char *app, const RkRankSet *ranks,
                      LeftOutReason reason, const char *detail)
{
    g_autofree char *printable = rk_web_printable(detail);
    RK_FOREACH (RkWebLeftOut, known, whole->left_out) {
        if (known->app == app && known->reason == reason &&
            g_strcmp0(known->detail, printable) == 0) {
            rk_rank_set_add_all(known->ranks, ranks);
            return;
        }
    }
    if (!rk_rank_set_is_empty(ranks)) {
        *(RkWebLeftOut *)rk_schema_list_add(&left_out_schema, &whole->left_out) =
            (RkWebLeftOut){app, rk_rank_set_copy(ranks), reason, g_steal_pointer(&printable)};
    }
}

static void leave_out_all(RkWebArray *whole, const RkSelection *ranks, LeftOutReason reason)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        leave_out(whole, part->app->name, part->ranks, reason, NULL);
    }
}

// Returns the ranks to ask, which are stopped and of one application; or NULL if there are none.
static RkSelection *choose_ranks(RkWebArray *whole, const RkSelection *chosen)
{
    g_autoptr(RkSelection) stopped = rk_selection_in_state(chosen, RK_IS_STOPPED),
                           running = rk_selection_in_state(chosen, RK_IS_RUNNING),
                           others = rk_selection_subtract(chosen, stopped),
                           gone = rk_selection_subtract(others, running);
    if (stopped->len == 0) {
        return NULL;
    }
    leave_out_all(whole, running, LEFT_OUT_RUNNING);
    leave_out_all(whole, gone, LEFT_OUT_GONE);
    const RkAppRanks *first = &g_array_index(stopped, RkAppRanks, 0);
    g_autoptr(RkRankSet) ranks = take_first(first->ranks, MAX_RANKS);
    RkSelection *asked = rk_selection_new();
    rk_selection_add(asked, first->app, ranks);
    g_autoptr(RkSelection) rest = rk_selection_subtract(stopped, asked);
    RK_FOREACH_VALUE (const RkAppRanks, part, rest) {
        leave_out(whole, part->app->name, part->ranks,
                  part->app == first->app ? LEFT_OUT_TOO_MANY : LEFT_OUT_OTHER_APP, NULL);
    }
    return asked;
}

// Tests whether the numbers of @array cannot stand beside those of @first.
static bool is_unlike(const RkWebLocalArray *first, const RkWebLocalArray *array)
{
    return rk_list_length(first->axes) != rk_list_length(array->axes) ||
           (*first->fields && *array->fields && !g_str_equal(first->field, array->field));
}

// Adds the array of one rank, or why it is left out.
static void add_rank(RkWebArray *whole, RkApp *app, const RkRankValue *rank_value,
                     const char *field, size_t n_ranks)
{
    g_autoptr(RkRankSet) rank = rk_rank_set_new_single(rank_value->rank);
    const RkWebLocalArray *first = whole->arrays ? whole->arrays->pdata[0] : NULL;
    if (first && rk_list_length(first->axes) > 1) {
        leave_out(whole, app->name, rank, LEFT_OUT_OWN_ROWS, NULL);
        return;
    }
    size_t room = MAX_NUMBERS / (!first && rk_shape_n_axes(rank_value->shape) > 1 ? 1 : n_ranks);
    RkWebLocalArray array = {0};
    g_autoptr(GError) error = NULL;
    if (!read_local_array(app, rank_value, field, (int64_t)room, &array, &error)) {
        leave_out(whole, app->name, rank, LEFT_OUT_FAILED, error->message);
    } else if (first && is_unlike(first, &array)) {
        leave_out(whole, app->name, rank, LEFT_OUT_OTHER_TYPE, array.type);
    } else {
        *(RkWebLocalArray *)rk_schema_list_add(&local_array_schema, &whole->arrays) = array;
        return;
    }
    rk_schema_clear(&local_array_schema, &array);
}

static void number_slices(RkSession *session, RkApp *app, RkWebArray *whole)
{
    g_autoptr(RkRankSet) sent = rk_rank_set_new();
    RK_FOREACH (const RkWebLocalArray, array, whole->arrays) {
        rk_rank_set_add(sent, array->rank);
    }
    g_autoptr(RkSelection) ranks = rk_selection_new();
    rk_selection_add(ranks, app, sent);
    const RkWebLocalArray *first = whole->arrays->pdata[0];
    size_t n_axes = rk_list_length(first->axes);
    g_autoptr(RkSliceOrigins) origins =
        rk_slice_origins_read(session, ranks, whole->expression, first->fortran, n_axes);
    RK_FOREACH (const RkWebLocalArray, array, whole->arrays) {
        for (size_t i = 0; i < n_axes; i++) {
            RkWebAxis *axis = array->axes->pdata[array->fortran ? n_axes - 1 - i : i];
            RkSliceStart origin;
            if (rk_slice_origins_find(origins, app->name, array->rank, i, &origin)) {
                axis->lower = origin.first;
                axis->step = origin.step;
            }
        }
    }
}

static bool fail_with_reason(const RkWebArray *whole, GError **error)
{
    RK_FOREACH (const RkWebLeftOut, some, whole->left_out) {
        if (some->reason == LEFT_OUT_FAILED) {
            g_autofree char *who = rk_rank_set_describe(some->ranks);
            return rk_fail(error, RK_ERROR_TARGET, "in %s of $%s: %s", who, some->app,
                           some->detail);
        }
    }
    return rk_fail(error, RK_ERROR_USAGE, "no rank in focus is stopped");
}

// The ranks are the rows of the page's table, unless the array has rows of its own.
bool rk_web_serve_array(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebArrayRequest *wanted = request;
    RkWebArray *whole = response;
    g_autoptr(RkSelection) chosen = rk_web_select_ranks(state, wanted->ranks, error);
    if (!chosen) {
        return false;
    }
    g_autoptr(RkSelection) asked = choose_ranks(whole, chosen);
    if (!asked) {
        return fail_with_reason(whole, error);
    }
    const RkAppRanks *part = &g_array_index(asked, RkAppRanks, 0);
    whole->app = part->app->name;
    whole->expression = g_strdup(wanted->expression);
    g_autoptr(RkAnswers) refusals = rk_answers_new();
    g_autoptr(GArray) rank_values = rk_rank_values_fetch_some(
        part->app, part->ranks, (RkShapeRequest){wanted->expression, .is_read_only = true},
        refusals);
    g_autoptr(RkRankSet) silent = rk_rank_set_copy(part->ranks);
    RK_FOREACH (const RkAnswer, refusal, refusals->items) {
        g_autofree char *reason = rk_answer_describe(refusal);
        leave_out(whole, whole->app, refusal->ranks, LEFT_OUT_FAILED, reason);
        rk_rank_set_remove_all(silent, refusal->ranks);
    }
    RK_FOREACH_VALUE (const RkRankValue, rank_value, rank_values) {
        g_autoptr(RkRankSet) rank = rk_rank_set_new_single(rank_value->rank);
        add_rank(whole, part->app, rank_value, wanted->field, rank_values->len);
        rk_rank_set_remove_all(silent, rank);
    }
    leave_out(whole, whole->app, silent, LEFT_OUT_GONE, NULL);
    if (!whole->arrays) {
        return fail_with_reason(whole, error);
    }
    number_slices(state->session, part->app, whole);
    return true;
}
