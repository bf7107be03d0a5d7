#include "node/gdb/value_query.h"

#include <inttypes.h>
#include <string.h>

const char *rk_query_printf(const RkValueQuery *query, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(query->texts, text);
}

const char *rk_query_expand(const RkValueQuery *query, const char *expression)
{
    const char *mark = query->element ? strstr(expression, RK_ELEMENT) : NULL;
    return mark ? rk_query_printf(query, "%.*s%s%s", (int)(mark - expression), expression,
                                  query->element, mark + 1)
                : expression;
}

void rk_query_fail(RkValueQuery *query, RkOmission cause)
{
    if (!query->failure) {
        query->failure = rk_schema_copy(&rk_omission_schema, &cause);
    }
}

static const RkMiCall *send(const RkValueQuery *query, RkMiBatch *batch, const char *line)
{
    if (!query->thread) {
        return rk_inferior_console(query->inferior, batch, "%s", line);
    }
    g_autofree char *quoted = rk_mi_quote(line);
    return rk_gdb_send(rk_gdb_of(query->inferior), batch, NULL,
                       "-interpreter-exec --thread %d --frame %d console %s", query->thread,
                       query->level, quoted);
}

static const char *ask(RkValueQuery *query, const char *command, const char *expression,
                       bool may_be_refused)
{
    if (query->failure) {
        return "";
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const char *limits = rk_gdb_is_read_only(rk_gdb_of(query->inferior)) ? RK_GDB_WITHOUT_EFFECTS
                         : query->forbids_calls ? "with may-call-functions off -- "
                                                : "";
    const RkMiCall *call = send(
        query, batch,
        rk_query_printf(query, "%s%s %s", limits, command, rk_query_expand(query, expression)));
    rk_mi_batch_await(batch);
    query->is_optimized_out |=
        strstr(call->error ? call->error : call->console->str, "optimized out") != NULL;
    if (!call->error) {
        return g_string_chunk_insert(query->texts, call->console->str);
    }
    if (may_be_refused) {
        return NULL;
    }
    rk_query_fail(query, rk_omission(RK_OMIT_DEBUGGER_ERROR, call->error));
    return "";
}

const char *rk_query_ask(RkValueQuery *query, const char *command, const char *expression)
{
    return ask(query, command, expression, false);
}

const char *rk_query_try(RkValueQuery *query, const char *command, const char *expression)
{
    return ask(query, command, expression, true);
}

int64_t rk_query_integer(RkValueQuery *query, const char *expression, bool is_signed)
{
    const char *text = rk_query_ask(query, is_signed ? "output/d" : "output/u", expression),
               *value = strrchr(text, ' ');
    if (strchr(text, '<')) {
        rk_query_fail(query, (RkOmission){RK_OMIT_NO_VALUE, (char *)text,
                                          (char *)rk_query_expand(query, expression)});
    }
    return (int64_t)g_ascii_strtoull(value ? value : text, NULL, 10); // That takes a sign too.
}

uint64_t rk_query_address(RkValueQuery *query, const char *expression)
{
    const char *text = rk_query_try(query, "output/x", rk_query_printf(query, "&(%s)", expression));
    return text && strstr(text, "0x") ? g_ascii_strtoull(strstr(text, "0x"), NULL, 16) : 0;
}

uint32_t rk_query_size(RkValueQuery *query, const char *expression)
{
    return rk_query_integer(query, rk_query_printf(query, "sizeof(%s)", expression), true);
}

RkType rk_query_type(RkValueQuery *query, const char *expression)
{
    static const RkPoolCache by_ptype_output = {g_str_hash, g_str_equal, g_free, g_free};
    GHashTable *known = rk_pool_cache(query->inferior->pool, &by_ptype_output);
    const char *printed = rk_query_ask(query, "ptype/rmt", expression);
    RkType *type = g_hash_table_lookup(known, printed);
    if (!type) {
        char *key = g_strdup(printed);
        RkType parsed = rk_type_parse(key, query->shape->is_fortran);
        g_hash_table_insert(known, key, type = g_memdup2(&parsed, sizeof parsed));
    }
    return *type;
}

const char *rk_query_std_member(RkValueQuery *query, const char *object, const char *gnu,
                                const char *llvm)
{
    const char *member = rk_query_printf(query, "(%s).%s", object, gnu);
    return rk_query_try(query, "whatis", member) ? member
                                                 : rk_query_printf(query, "(%s).%s", object, llvm);
}

const char *rk_query_subscripts(const RkValueQuery *query, const RkAxis *axes, size_t n_axes,
                                int64_t index)
{
    bool is_fortran = query->shape->is_fortran;
    const char *text = "";
    for (size_t nth = 0; nth < n_axes; nth++) {
        const RkAxis *axis = &axes[is_fortran ? nth : n_axes - 1 - nth];
        int64_t subscript = axis->lower + index % MAX(axis->count, 1);
        index /= MAX(axis->count, 1);
        text = is_fortran ? rk_query_printf(query, "%s%c%" PRId64 "%s", text, nth ? ',' : '(',
                                            subscript, nth + 1 == n_axes ? ")" : "")
                          : rk_query_printf(query, "[%" PRId64 "]%s", subscript, text);
    }
    return text;
}

const char *rk_query_element(const RkValueQuery *query, const char *array, const RkType *type,
                             int64_t index)
{
    return rk_query_printf(query, query->shape->is_fortran ? "%s%s" : "(%s)%s", array,
                           rk_query_subscripts(query, type->axes, type->n_axes, index));
}
