#include "node/checkers/heap_log.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/checkers/heap_frames.h"
#include "node/checkers/heap_growth.h"
#include "node/checkers/ownership.h"
#include "node/doctor/linkage.h"
#include "node/launchers/launcher.h"

#include <signal.h>
#include <sys/wait.h>

#define TOOL "heap"

enum {
    // A smaller heap is not why a rank was killed.
    LEAST_TOLD_BYTES = 32 << 20,
};

typedef struct {
    RkLog *log;
    RkHeapHeading heading;
    bool has_memory;
    RkHeapMemoryRecord memory;
    RkHeapSiteRecord *largest;
} Reader;

// A file that has its own operators, such as a static C++ library's, calls malloc() and free() for
// them. Without symbols it is known by having C++ and importing no operator.
static bool may_have_own_operators(const GPtrArray *frames)
{
    const char *path = frames && frames->len ? ((RkHeapFrame *)frames->pdata[0])->file : "";
    RkSymbolUse news = rk_file_find_symbol(path, "_Znwm* _Znam*"),
                deletes = rk_file_find_symbol(path, "_ZdlPv* _ZdaPv*");
    return !*path || news == RK_SYMBOL_DEFINED || deletes == RK_SYMBOL_DEFINED ||
           (!news && !deletes && !rk_file_has_section(path, ".symtab") &&
            rk_file_has_section(path, ".gcc_except_table"));
}

static bool is_doubtful(const Reader *reader, const RkHeapErrorRecord *error)
{
    const char *program = reader->heading.program;
    if (reader->heading.process == RK_HEAP_OF_COMMAND && rk_path_is_system_program(program) &&
        !rk_program_is_python(rk_text_basename(program))) {
        return true;
    }
    const RkHeapFacts *facts = &error->facts;
    return facts->kind == RK_HEAP_MISMATCHED_FREE && facts->offset == 0 &&
           ((rk_text_matches(facts->allocator, "malloc") &&
             may_have_own_operators(error->allocated)) ||
            (rk_text_matches(facts->deallocator, "free") && may_have_own_operators(error->frames)));
}

static RkDefect *make_defect(const Reader *reader, RkHeapFacts facts, int64_t count)
{
    RkDefect *defect =
        rk_defect_new(TOOL, rk_enum_name(&rk_heap_error_kind_enum, facts.kind),
                      facts.kind == RK_HEAP_GROWTH ? RK_DEFECT_GROWTH : RK_DEFECT_ACCESS);
    facts.process = reader->heading.process;
    if (facts.process == RK_HEAP_OF_COMMAND && reader->heading.program) {
        facts.program = rk_text_intern(rk_text_basename(reader->heading.program));
    }
    defect->heap = rk_schema_copy(&rk_heap_facts_schema, &facts);
    defect->count = MAX(count, 1);
    return defect;
}

static void add_stack(Reader *reader, RkDefect *defect, const char *label, const GPtrArray *frames)
{
    if (frames && frames->len) {
        rk_defect_add_stack(defect, label);
        rk_heap_frames_name(reader->log, frames, rk_defect_frames(defect));
    }
}

// Damage that was found at some other time than the free is placed at the allocation.
static void add_error(Reader *reader, const RkHeapErrorRecord *error)
{
    RkDefect *defect = make_defect(reader, error->facts, error->count);
    rk_heap_frames_name(
        reader->log, error->facts.sighting == RK_HEAP_SEEN_LATER ? error->allocated : error->frames,
        rk_defect_frames(defect));
    add_stack(reader, defect, "The block was freed at", error->freed);
    add_stack(reader, defect, "The block was allocated at", error->allocated);
    rk_log_commit(reader->log, &defect);
}

// Launchers pass on a rank's signal as a shell would, or as its number.
static bool means_sigkill(int wait_status)
{
    return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) == SIGKILL
                                    : WEXITSTATUS(wait_status) % 128 == SIGKILL;
}

static RkHeapEnding find_ending(const Reader *reader)
{
    const RkLog *log = reader->log;
    bool was_killed = !reader->memory.has_ended;
    return (RkHeapEnding){.has_succeeded = log->job_status == 0 && !was_killed &&
                                           reader->heading.process == RK_HEAP_OF_RANK,
                          .has_run_out = (reader->memory.failed_bytes && log->job_status) ||
                                         (was_killed && means_sigkill(log->job_status)),
                          .unseen_us = was_killed ? MAX(log->job_ended_us - log->written_us, 0) : 0,
                          .live_bytes = reader->memory.live_bytes};
}

static void add_site(Reader *reader, const RkHeapSiteRecord *site)
{
    RkHeapEnding ending = find_ending(reader);
    RkHeapFacts facts;
    if (rk_heap_growth_judge(site, &ending, &facts)) {
        RkDefect *defect = make_defect(reader, facts, site->blocks);
        rk_heap_frames_name(reader->log, site->frames, rk_defect_frames(defect));
        rk_log_commit(reader->log, &defect);
    }
    if (!reader->largest || site->final_bytes > reader->largest->final_bytes) {
        rk_schema_free(&rk_heap_site_record_schema, reader->largest);
        reader->largest = rk_schema_copy(&rk_heap_site_record_schema, site);
    }
}

static bool read_memory(Reader *reader, json_t *json, GError **error)
{
    RkLog *log = reader->log;
    reader->has_memory =
        rk_fields_from_json(rk_heap_memory_record_schema.fields, json, &reader->memory, error);
    json_object_set_new(json, "rank", json_integer(log->rank));
    return reader->has_memory && (reader->heading.process != RK_HEAP_OF_RANK ||
                                  rk_memory_history_read(json, log->histories, error));
}

static bool read_record(Reader *reader, json_t *json, GError **error)
{
    const char *type = rk_json_text(json, "type");
    if (rk_text_matches(type, "rankle-heap")) {
        rk_schema_clear(&rk_heap_heading_schema, &reader->heading);
        return rk_fields_from_json(rk_heap_heading_schema.fields, json, &reader->heading, error);
    }
    if (rk_text_matches(type, "memory")) {
        return read_memory(reader, json, error);
    }
    if (rk_text_matches(type, "overflow")) {
        reader->log->cut_short = "it has more distinct errors than the checker keeps";
        return true;
    }
    bool is_site = rk_text_matches(type, "site");
    const RkSchema *schema = is_site ? &rk_heap_site_record_schema : &rk_heap_error_record_schema;
    void *record = rk_schema_from_json(schema, json, error);
    if (record && is_site) {
        add_site(reader, record);
    } else if (record && !is_doubtful(reader, record)) {
        add_error(reader, record);
    }
    bool ok = record != NULL;
    rk_schema_free(schema, record);
    return ok;
}

static char *name_largest_site(const Reader *reader)
{
    g_autoptr(GArray) frames = rk_frames_new();
    rk_heap_frames_name(reader->log, reader->largest->frames, frames);
    RkJudge *judge = rk_judge_new();
    const RkFrame *place = rk_judge_stack(judge, frames, false).place;
    rk_judge_free(judge);
    return !place ? NULL : place->line ? rk_frame_format_line(place) : g_strdup(place->function);
}

// Says what a rank held when it was killed, or when it has failed for lack of memory.
static void note_ending(const Reader *reader)
{
    RkLog *log = reader->log;
    const RkHeapMemoryRecord *memory = &reader->memory;
    if (memory->has_ended && !find_ending(reader).has_run_out) {
        return;
    }
    g_autofree char *failed = rk_text_bytes(MAX(memory->failed_bytes, 0));
    g_autoptr(GString) text = g_string_new(log->job_status ? "it was killed" : "it ended");
    if (memory->failed_bytes) {
        g_string_printf(text, "it could not allocate %s", failed);
    }
    if (memory->live_bytes >= LEAST_TOLD_BYTES) {
        g_autofree char *place = reader->largest ? name_largest_site(reader) : NULL;
        g_autofree char *all = rk_text_bytes(memory->live_bytes);
        g_autofree char *most = rk_text_bytes(place ? MAX(reader->largest->final_bytes, 0) : 0);
        g_string_append_printf(text, "; its heap last had %s", all);
        if (place) {
            g_string_append_printf(text, ", with %s from %s", most, place);
        }
    } else if (!memory->has_ended) {
        g_string_append(text, " before its blocks were checked for the last time");
    }
    log->cut_short = rk_text_intern(text->str);
}

static void read_log(RkLog *log)
{
    Reader reader = {log};
    log->tool = rk_text_intern(TOOL);
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *part; !log->damage && (part = rk_log_next_line(log));) {
        if (!g_str_has_suffix(g_string_append(line, part)->str, "\n")) {
            continue;
        }
        g_autoptr(json_t) json = json_loads(line->str, 0, NULL);
        g_autoptr(GError) error = NULL;
        if (*g_strstrip(line->str) &&
            !(json_is_object(json) && read_record(&reader, json, &error))) {
            log->damage = rk_text_intern(error ? error->message : "a line is no JSON object");
        }
        g_string_truncate(line, 0);
    }
    if (line->len) {
        log->cut_short = "its log breaks off, as when it is killed";
    } else if (reader.has_memory && reader.heading.process == RK_HEAP_OF_RANK) {
        note_ending(&reader);
    }
    rk_schema_clear(&rk_heap_heading_schema, &reader.heading);
    rk_schema_free(&rk_heap_site_record_schema, reader.largest);
}

const RkLogFormat rk_log_heap = {"\\A\\{\"type\":\"rankle-heap\"", read_log};
