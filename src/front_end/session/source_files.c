#include "front_end/session/source_files.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/source_messages.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/requests.h"

static const RkAnswer *find_text(const RkAnswers *answers)
{
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->schema == &rk_source_text_schema) {
            return answer;
        }
    }
    return NULL;
}

// All ranks say whether they see the file, and only one sends it.
static GBytes *fetch(RkApp *app, const char *path)
{
    g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
    g_autoptr(RkAnswers) seen = rk_answers_new(), sent = rk_answers_new();
    if (!rk_rank_set_is_empty(live)) {
        rk_app_ask(app, live, &rk_read_source_schema, &(RkReadSource){(char *)path}, seen);
    }
    if (find_text(seen)) {
        g_autoptr(RkRankSet) one =
            rk_rank_set_new_single(rk_rank_set_next(find_text(seen)->ranks, 0));
        rk_app_ask(app, one, &rk_read_source_schema, &(RkReadSource){(char *)path, true}, sent);
    }
    const RkSourceText *text = find_text(sent) ? find_text(sent)->body : NULL;
    return !text ? NULL : text->bytes ? g_bytes_ref(text->bytes) : g_bytes_new("", 0);
}

static GBytes *read_from_ranks(RkSession *session, const char *path)
{
    RK_FOREACH (RkApp, app, session->apps) {
        g_autofree char *key = g_strjoin(" ", app->name, app->job ? app->job : "", path, NULL);
        GBytes *bytes = g_hash_table_lookup(session->fetched_sources, key);
        if (!bytes && (bytes = fetch(app, path))) {
            g_hash_table_insert(session->fetched_sources, g_steal_pointer(&key), bytes);
        }
        if (bytes) {
            return g_bytes_ref(bytes);
        }
    }
    return NULL;
}

GBytes *rk_session_read_source(RkSession *session, const char *path, GError **error)
{
    bool is_absolute = g_path_is_absolute(path);
    GBytes *bytes = is_absolute ? rk_source_load(path) : NULL;
    bytes = !bytes && is_absolute ? read_from_ranks(session, path) : bytes;
    if (!bytes && !rk_file_check_answers(path, error)) {
        return NULL;
    }
    if (!bytes && g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT,
                    "%s cannot be read, or is no plain file of at most 16 MiB", path);
    } else if (!bytes) {
        g_set_error(
            error, RK_ERROR, RK_ERROR_ABSENT,
            "%s is neither on %s nor on the host of a live rank; if the sources have moved, "
            "use `set substitute-path FROM TO`",
            path, g_get_host_name());
    }
    return bytes;
}

// Adds the listing that the ranks of @answer could not fill in.
static void complete_listing(RkSession *session, const RkAnswer *answer, RkAnswers *answers)
{
    const RkSourceListing *wanted = answer->body;
    g_autoptr(GBytes) source = rk_session_read_source(session, wanted->missing_file, NULL);
    RkSourceListing listing = {wanted->first_line, wanted->selected_line};
    RkInspectRefusal refusal = {RK_INSPECT_UNREADABLE_FILE, (char *)wanted->missing_file};
    if (source) {
        refusal = (RkInspectRefusal){RK_INSPECT_PAST_END, (char *)rk_text_basename(refusal.name),
                                     rk_source_listing_fill(&listing, source)};
    }
    bool is_listed = source && listing.first_line <= refusal.number;
    rk_answers_add(answers,
                   &(RkAnswer){answer->ranks, answer->app, !is_listed,
                               is_listed ? &rk_source_listing_schema : &rk_inspect_refusal_schema,
                               is_listed ? (void *)&listing : &refusal});
    g_strfreev(listing.lines);
}

void rk_session_list_source(RkSession *session, const RkSelection *ranks, uint32_t line,
                            RkAnswers *answers)
{
    g_autoptr(RkAnswers) own = rk_answers_new();
    rk_session_ask_stopped_ranks(session, ranks, &rk_list_source_schema, &(RkListSource){line},
                                 own);
    RK_FOREACH (const RkAnswer, answer, own->items) {
        const RkSourceListing *listing = rk_answer_as(answer, &rk_source_listing_schema);
        if (listing && listing->missing_file) {
            complete_listing(session, answer, answers);
        } else {
            rk_answers_add(answers, answer);
        }
    }
}
