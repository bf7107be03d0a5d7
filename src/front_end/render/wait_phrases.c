#include "front_end/render/wait_phrases.h"

#include "common/base/text.h"
#include "front_end/render/window_phrases.h"

#include <inttypes.h>
#include <string.h>

char *rk_phrase_call(const RkCaller *caller)
{
    return caller->polled ? g_strdup_printf("polls with %s", caller->polled)
                          : g_strdup_printf("waits in %s", caller->call);
}

char *rk_phrase_data(int64_t count, const char *datatype, int64_t bytes)
{
    if (count > 0 && datatype) {
        return g_strdup_printf("%" PRId64 " %s", count, datatype);
    }
    g_autofree char *size = bytes > 0 ? rk_text_bytes(bytes) : NULL;
    return count > 0 && size ? g_strdup_printf("%" PRId64 " of a derived datatype, %s", count, size)
                             : g_steal_pointer(&size);
}

static void append_data(GString *text, const RkMpiOperation *op)
{
    g_autofree char *data = rk_phrase_data(op->count, op->datatype, op->bytes);
    if (data) {
        g_string_append_printf(text, "%s, ", data);
    }
}

char *rk_phrase_target(const RkMpiWait *wait, const char *awaited)
{
    char *of_window = rk_phrase_window_target(wait, awaited);
    if (of_window) {
        return of_window;
    }
    const RkMpiOperation *op = wait->op;
    bool is_collective = op->kind == RK_OP_COLLECTIVE, is_send = op->kind < RK_OP_RECEIVE;
    GString *text = g_string_new(NULL);
    if (rk_mpi_wait_is_left_alone(wait)) {
        g_string_printf(text, "alone (");
    } else if (is_collective) {
        g_string_printf(text, wait->match == RK_MATCH_FOUND ? "with %s (" : "for %s (", awaited);
    } else if (op->peer == RK_ANY) {
        g_string_printf(text, "for any rank (");
    } else {
        g_string_printf(text, "for rank %d%s (", op->peer, is_send ? " to receive" : "");
    }
    if (op->call != wait->caller->call && op->call != wait->caller->polled) {
        g_string_append_printf(text, "%s, ", op->call);
    }
    if (is_collective) {
        if (op->peer >= 0) {
            g_string_append_printf(text, "root %d, ", op->peer);
        }
        append_data(text, op);
        g_string_append_printf(text, "collective %" PRId64 " on ", op->number);
    } else {
        g_string_append_printf(text, op->tag == RK_ANY ? "any tag, " : "tag %d, ", op->tag);
        if (is_send) {
            append_data(text, op);
        }
    }
    g_string_append_printf(text, "%s)", wait->comm_name);
    return g_string_free(text, false);
}

char *rk_phrase_origin(const RkOrigin *origin)
{
    GString *text = g_string_new(NULL);
    if (origin->call) {
        g_string_append_printf(text, ", inside %s", origin->call);
    }
    const char *name = origin->function;
    if (name) {
        g_string_append_printf(text, ", from the %s %s",
                               strchr(name, '~') ? "destructor" : "finalizer", name);
    } else if (origin->circumstance == RK_CIRCUMSTANCE_FINALIZER) {
        g_string_append(text, ", from a finalizer");
    } else if (origin->circumstance == RK_CIRCUMSTANCE_DESTRUCTOR ||
               origin->circumstance == RK_CIRCUMSTANCE_UNWINDING) {
        g_string_append(text, ", from a destructor");
    }
    if (origin->circumstance == RK_CIRCUMSTANCE_UNWINDING) {
        g_string_append(text, ", while an exception unwinds the stack");
    } else if (origin->circumstance == RK_CIRCUMSTANCE_COLLECTOR) {
        g_string_append(text, ", run by Python's garbage collector");
    } else if (origin->circumstance == RK_CIRCUMSTANCE_EXIT) {
        g_string_append(text, name ? ", as the process exits" : ", from an atexit handler");
    }
    return g_string_free(text, false);
}

char *rk_phrase_agree(const RkRankSet *ranks, const char *phrase)
{
    static const char *const irregular[][2] = {
        {"is ", "are "}, {"was ", "were "}, {"has ", "have "}};
    if (rk_rank_set_count(ranks) == 1) {
        return g_strdup(phrase);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(irregular); i++) {
        if (g_str_has_prefix(phrase, irregular[i][0])) {
            return g_strconcat(irregular[i][1], phrase + strlen(irregular[i][0]), NULL);
        }
    }
    int length = (int)strcspn(phrase, " ");
    bool is_present_tense = phrase[length - 1] == 's';
    return g_strdup_printf("%.*s%s", length - is_present_tense, phrase, phrase + length);
}

char *rk_phrase_clause(const RkRankSet *ranks, const char *phrase)
{
    g_autofree char *subject = rk_rank_set_describe(ranks);
    g_autofree char *predicate = rk_phrase_agree(ranks, phrase);
    return g_strdup_printf("%s %s", subject, predicate);
}
