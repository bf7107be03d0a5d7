/* arrays.c: the numbers of an array, read as raw memory. */
#include "faces/web/web_state.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/value_bytes.h"

#include <string.h>

enum {
    MAX_RANKS = 256,
    MAX_NUMBERS = 1 << 20, // Of all ranks together.
    MAX_SPAN_BYTES = 1 << 28,
    READ_BYTES = 1 << 20,
    MAX_FIELDS = 256,
};

// Each is one number of an element.
static GArray *list_fields(const RkShape *shape)
{
    GArray *fields = g_array_new(false, false, sizeof(RkLeaf));
    RK_FOREACH_VALUE (const RkLeaf, leaf, shape->leaves) {
        for (uint32_t i = 0;
             i < leaf->count && *leaf->kind != 't' && !leaf->n_bits && fields->len < MAX_FIELDS;
             i++) {
            RkLeaf field = {leaf->count > 1 ? rk_text_intern_printf("%s #%u", leaf->name, i + 1)
                                            : leaf->name,
                            leaf->kind, leaf->offset + i * leaf->bytes, leaf->bytes, 1};
            g_array_append_val(fields, field);
        }
    }
    return fields;
}

// The part of a piece that is sent. Its axes run from the slowest to the fastest.
typedef struct {
    size_t n_axes;
    const RkAxis *axes[RK_MAX_DIMENSIONS];
    int64_t counts[RK_MAX_DIMENSIONS];
    int64_t n_numbers, span_bytes;
} Window;

static Window fit_window(const RkShape *shape, int64_t room)
{
    Window window = {shape->axes->len, .n_numbers = 1, .span_bytes = shape->element_bytes};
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

static char *read_span(RkApp *app, const RkPiece *piece, size_t size, GError **error)
{
    const RkShape *shape = piece->shape;
    RkPieceReader reader = rk_pieces_reader(app, piece);
    g_autofree char *bytes = g_malloc0(size + sizeof shape->address);
    if (shape->is_literal) {
        memcpy(bytes, &shape->address, sizeof shape->address);
    }
    for (size_t at = 0; at < size && !shape->is_literal; at += READ_BYTES) {
        if (!reader.read(piece, shape->address + at, bytes + at, MIN(size - at, READ_BYTES),
                         reader.data, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&bytes);
}

// A browser has no long double.
static json_t *pack_numbers(const Window *window, const RkLeaf *field, const char *span)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    int64_t index[RK_MAX_DIMENSIONS] = {0};
    for (int64_t n = 0; n < window->n_numbers; n++) {
        const char *at = span + field->offset;
        for (size_t i = 0; i < window->n_axes; i++) {
            at += index[i] * window->axes[i]->stride;
        }
        long double wide = 0;
        memcpy(&wide, at, MIN(field->bytes, sizeof wide));
        double narrow = field->bytes > sizeof narrow ? (double)wide : 0;
        g_byte_array_append(packed,
                            field->bytes > sizeof narrow ? (guint8 *)&narrow : (const guint8 *)at,
                            MIN(field->bytes, sizeof narrow));
        rk_index_advance(index, window->counts, window->n_axes, SIZE_MAX);
    }
    g_autofree char *text = g_base64_encode(packed->data, packed->len);
    return json_string(text);
}

static json_t *describe_piece(RkApp *app, const RkPiece *piece, const char *wanted, int64_t room,
                              GError **error)
{
    g_autoptr(GArray) fields = list_fields(piece->shape);
    Window window = fit_window(piece->shape, room);
    const RkLeaf *field = &(RkLeaf){"", "real", 0, sizeof(double)};
    g_autoptr(json_t) names = json_array(), axes = json_array();
    RK_FOREACH_VALUE (const RkLeaf, own, fields) {
        field = json_array_size(names) == 0 || g_str_equal(own->name, wanted) ? own : field;
        json_array_append_new(names, json_string(own->name));
    }
    if (piece->shape->is_unreadable) {
        g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET,
                            g_array_index(piece->shape->omissions, RkOmission, 0).reason);
        return NULL;
    }
    if (piece->shape->text || (fields->len == 0 && window.n_numbers > 0) ||
        (field->bytes > sizeof(double) && *field->kind != 'r')) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "a %s holds no numbers that can be drawn",
                    rk_shape_describe(piece->shape));
        return NULL;
    }
    for (size_t i = 0; i < window.n_axes; i++) {
        json_array_append_new(axes, json_pack("{s:I, s:I, s:I}", "lower",
                                              (json_int_t)window.axes[i]->lower, "count",
                                              (json_int_t)window.axes[i]->count, "shown",
                                              (json_int_t)window.counts[i]));
    }
    g_autofree char *span = read_span(app, piece, window.n_numbers ? window.span_bytes : 0, error);
    return span ? json_pack("{s:i, s:o, s:b, s:O, s:O, s:s, s:s, s:i, s:o}", "rank", piece->rank,
                            "type", rk_json_printable(rk_shape_describe(piece->shape)), "fortran",
                            piece->shape->is_fortran, "axes", axes, "fields", names, "field",
                            field->name, "kind", field->kind, "bytes", field->bytes, "data",
                            pack_numbers(&window, field, span))
                : NULL;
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

// The ranks are the rows of the page's table, unless the array has rows of its own.
json_t *rk_ask_array(RkWebState *web_state, const json_t *question, GError **error)
{
    g_autoptr(RkSelection) chosen = rk_web_state_select(web_state, question, error);
    g_autoptr(RkSelection) stopped = chosen ? rk_selection_in(chosen, "stopped") : NULL;
    if (!stopped || stopped->len == 0) {
        g_set_error(stopped ? error : NULL, RK_ERROR, RK_ERROR_USAGE,
                    "no rank in focus is stopped");
        return NULL;
    }
    const RkPart *part = &g_array_index(stopped, RkPart, 0);
    g_autoptr(RkRankSet) ranks = take_first(part->ranks, MAX_RANKS);
    g_autoptr(GArray) pieces =
        rk_pieces_fetch(part->app, ranks, rk_question_text(question, "expression"), error);
    if (!pieces) {
        return NULL;
    }
    size_t count = g_array_index(pieces, RkPiece, 0).shape->axes->len > 1 ? 1 : pieces->len;
    g_autoptr(json_t) list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *piece = describe_piece(part->app, &g_array_index(pieces, RkPiece, i),
                                       rk_question_text(question, "field"),
                                       (int64_t)(MAX_NUMBERS / count), error);
        if (!piece) {
            return NULL;
        }
        json_array_append_new(list, piece);
    }
    return json_pack("{s:s, s:o, s:O}", "app", part->app->name, "ranks",
                     rk_json_from_ranks(part->ranks), "pieces", list);
}
