#include "front_end/render/group_phrases.h"

#include "common/base/text.h"
#include "front_end/render/position_text.h"
#include "front_end/render/wait_phrases.h"

const char *rk_group_say_ranks(const RkRankSet *ranks)
{
    g_autofree char *text = rk_rank_set_describe(ranks);
    return rk_text_intern_printf("%s", text);
}

const char *rk_group_say_place(const RkFrame *place)
{
    g_autofree char *text = place ? rk_place_phrase(place) : NULL;
    return text && *text ? rk_text_intern(text) : "";
}

const char *rk_group_say_group(const RkGroupCallFact *fact)
{
    if (g_strcmp0(fact->description, "default_pg") == 0) {
        return "the default group";
    }
    const char *description = fact->description ? fact->description : "";
    const char *members = fact->members && !rk_rank_set_is_empty(fact->members)
                              ? rk_group_say_ranks(fact->members)
                              : "members unknown";
    return rk_text_intern_printf(
        "%s %s (%s%s%s)", rk_text_matches(fact->call, "nccl*") ? "communicator" : "group",
        fact->group ? fact->group : "?", description, *description ? ", " : "", members);
}

const char *rk_group_say_call(const RkGroupCallFact *fact)
{
    g_autoptr(GString) text = g_string_new(fact->call);
    if (fact->shapes && !g_str_equal(fact->call, "barrier")) {
        g_string_append_printf(text, " of %s%s%s", fact->dtype ? fact->dtype : "",
                               fact->dtype ? " " : "", fact->shapes);
    } else if (fact->bytes && !fact->collective) {
        g_autofree char *bytes = rk_text_bytes(fact->bytes);
        g_string_append_printf(text, " of %s", bytes);
    }
    if (fact->root >= 0) {
        g_string_append_printf(text, " with root %d", fact->root);
    }
    if (fact->peer >= 0) {
        g_string_append_printf(text, " %s rank %d",
                               rk_text_matches(fact->call, "send ncclSend") ? "to" : "from",
                               fact->peer);
    }
    if (fact->tag > 0) {
        g_string_append_printf(text, " with tag %d", fact->tag);
    }
    return rk_text_intern(text->str);
}

const char *rk_group_say_site(const RkGroupCallFact *fact)
{
    g_autoptr(GString) text = g_string_new(rk_group_say_place(&fact->place));
    g_autofree char *caller = rk_frame_format_line(&fact->caller);
    if (fact->inside) {
        g_string_append_printf(text, text->len ? " (inside %s)" : " inside %s", fact->inside);
    }
    if (caller) {
        g_string_append_printf(text, " (called from %s)", caller);
    }
    return text->len ? rk_text_intern(text->str) : "";
}

const char *rk_group_say_position(const RkGroupCallFact *fact)
{
    return fact->collective ? rk_text_intern_printf("collective %" G_GINT64_FORMAT " of %s",
                                                    fact->collective, rk_group_say_group(fact))
                            : rk_text_intern_printf("in %s", rk_group_say_group(fact));
}

const char *rk_group_agree(const RkRankSet *ranks, const char *phrase)
{
    g_autofree char *agreed = rk_phrase_agree(ranks, phrase);
    return rk_text_intern(agreed);
}
