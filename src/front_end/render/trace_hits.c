#include "front_end/render/trace_hits.h"

#include "common/protocol/value_messages.h"
#include "front_end/render/content_text.h"

static size_t size_of(GBytes *bytes)
{
    return bytes ? g_bytes_get_size(bytes) : 0;
}

RkTraceHits rk_trace_hits_of(const RkAnswer *answer)
{
    const RkTraceHit *single = rk_answer_as(answer, &rk_trace_hit_schema);
    const RkTraceBatch *batch = rk_answer_as(answer, &rk_trace_batch_schema);
    if (single) {
        return (RkTraceHits){single->number, single->hit, 1,
                             single->output ? 1 : rk_list_length(single->values), single};
    }
    size_t n_values = batch && batch->expressions ? g_strv_length(batch->expressions) : 0;
    if (!batch || size_of(batch->kinds) != n_values ||
        size_of(batch->values) != batch->n_hits * n_values * sizeof(uint64_t)) {
        return (RkTraceHits){0};
    }
    return (RkTraceHits){batch->number, batch->first_hit, batch->n_hits, n_values, .batch = batch};
}

// Returns NULL for a dprintf.
static const RkTracedValue *find_value(const RkTraceHit *hit, size_t value)
{
    return hit->output ? NULL : hit->values->pdata[value];
}

const char *rk_trace_hits_expression(const RkTraceHits *hits, size_t value)
{
    if (hits->batch) {
        return hits->batch->expressions[value];
    }
    const RkTracedValue *traced = find_value(hits->single, value);
    return traced ? traced->expression : NULL;
}

static RkTracedKind kind_of(const RkTraceHits *hits, size_t value)
{
    return ((const uint8_t *)g_bytes_get_data(hits->batch->kinds, NULL))[value];
}

static uint64_t bits_of(const RkTraceHits *hits, uint32_t index, size_t value)
{
    const uint64_t *values = g_bytes_get_data(hits->batch->values, NULL);
    return values[index * hits->n_values + value];
}

char *rk_trace_hits_text(const RkTraceHits *hits, uint32_t index, size_t value)
{
    GString *text = g_string_new(NULL);
    const RkTracedValue *traced = hits->batch ? NULL : find_value(hits->single, value);
    if (hits->batch) {
        rk_traced_value_format(kind_of(hits, value), bits_of(hits, index, value), text);
    } else if (!traced) {
        g_string_append(text, hits->single->output);
    } else if (traced->error) {
        g_string_printf(text, "<error: %s>", traced->error);
    } else {
        g_string_append(text, traced->value ? traced->value : "");
        rk_content_describe(traced->content, text);
    }
    return g_strchomp(g_string_free(text, false));
}

bool rk_trace_hits_number(const RkTraceHits *hits, uint32_t index, size_t value, double *number)
{
    if (!hits->batch) {
        const RkTracedValue *traced = find_value(hits->single, value);
        return traced && traced->value && rk_value_parse_number(traced->value, number);
    }
    union {
        uint64_t bits;
        int64_t whole;
        float narrow;
        double wide;
    } raw = {bits_of(hits, index, value)};
    RkTracedKind kind = kind_of(hits, value);
    *number = kind == RK_TRACED_DOUBLE   ? raw.wide
              : kind == RK_TRACED_FLOAT  ? raw.narrow
              : kind == RK_TRACED_SIGNED ? (double)raw.whole
                                         : (double)raw.bits;
    return kind != RK_TRACED_BOOL && kind != RK_TRACED_LOGICAL;
}
