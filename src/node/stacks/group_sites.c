#include "node/stacks/group_sites.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/python_code.h"
#include "node/stacks/frame_details.h"

#include <string.h>

enum {
    MAX_ROWS = 12, // Of one site.
    MAX_NAME = 1024,
};

typedef struct {
    RkGlue *glue;
    RkSourceCache *sources;
    pid_t pid;        // 0 for a core.
    GHashTable *rows; // From the bytes of a traceback to its RkSiteFrames.
} SiteNamer;

static const char *read_name(RkHeap *heap, uint64_t address)
{
    g_autofree char *name = rk_heap_string(heap, rk_heap_word(heap, address), MAX_NAME);
    return rk_text_intern(name);
}

// Returns the frames outermost first; none if one of them cannot be read.
static GArray *describe(RkHeap *heap, const RkFlightFrame *frames, size_t count)
{
    const RkPythonLayout *layout = &heap->layout;
    GArray *described = rk_frames_new();
    while (count-- > 0) {
        uint64_t code = frames[count].code;
        g_autoptr(GBytes) lines =
            rk_heap_bytes(heap, rk_heap_word(heap, code + layout->code_lines));
        RkFrame frame = {.function = read_name(heap, code + layout->code_name),
                         .file = read_name(heap, code + layout->code_file),
                         .language = rk_text_intern("python")};
        if (!rk_heap_is(heap, code, "code") || !lines || !frame.function || !frame.file) {
            return g_array_set_size(described, 0);
        }
        frame.line = rk_python_find_line(layout->minor, lines,
                                         rk_heap_int(heap, code + layout->code_first_line),
                                         frames[count].offset);
        g_array_append_val(described, frame);
    }
    return described;
}

static bool is_users(const RkFrame *frame)
{
    return !frame->glue && !rk_frame_is_python_library(frame);
}

// A program that is installed as a package has no frame that is surely the user's.
static bool is_outside_torch(const RkFrame *frame)
{
    return !frame->glue && !strstr(frame->file, "/torch/") &&
           (strstr(frame->file, "-packages/") || !rk_frame_is_python_library(frame));
}

static const RkFrame *find_innermost(const GArray *frames, bool (*matches)(const RkFrame *))
{
    for (guint i = frames->len; i-- > 0;) {
        if (matches(rk_frames_at(frames, i))) {
            return rk_frames_at(frames, i);
        }
    }
    return NULL;
}

// Returns the library's function that the code at @place has called, such as "backward".
static const char *find_call(const GArray *frames, const RkFrame *place)
{
    for (const RkFrame *frame = place + 1; frame < rk_frames_at(frames, 0) + frames->len; frame++) {
        if (!frame->glue && !rk_text_matches(frame->function, "wrapper __call__")) {
            return frame->function;
        }
    }
    return NULL;
}

GArray *rk_group_site_rows(RkGlue *glue, GArray *frames)
{
    GArray *rows = g_array_new(false, true, sizeof(RkSiteFrame));
    rk_glue_mark(glue, frames, NULL);
    const RkFrame *place = find_innermost(frames, is_users);
    place = place ? place : find_innermost(frames, is_outside_torch);
    RK_FOREACH_VALUE (RkFrame, frame, frames) {
        if (place && (frame == place || (frame < place && is_users(frame)))) {
            RkSiteFrame row = {0, *frame, frame == place};
            row.origin.call = row.is_place ? find_call(frames, place) : NULL;
            g_array_append_val(rows, row);
        }
    }
    return rows->len > MAX_ROWS ? g_array_remove_range(rows, 0, rows->len - MAX_ROWS) : rows;
}

static uint32_t name_site(RkHeap *heap, const RkFlightFrame *frames, size_t count, GArray *sites,
                          void *data)
{
    const SiteNamer *namer = data;
    g_autoptr(GBytes) key = g_bytes_new(frames, count * sizeof *frames);
    GArray *rows = g_hash_table_lookup(namer->rows, key);
    if (!rows) {
        g_autoptr(GArray) described = describe(heap, frames, count);
        rows = rk_group_site_rows(namer->glue, described);
        RK_FOREACH_VALUE (RkSiteFrame, row, rows) {
            rk_frame_quote_script(namer->sources, &row->frame, namer->pid);
        }
        g_hash_table_insert(namer->rows, g_steal_pointer(&key), rows);
    }
    return rk_sites_add(sites, rows);
}

RkRankLedger *rk_read_groups_with_sites(RkTorchReader *reader, RkGlue *glue, RkSourceCache *sources,
                                        const RkSnapshot *snapshot, uint32_t rank, bool is_ending)
{
    g_autoptr(GHashTable) rows = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_array_unref);
    SiteNamer namer = {glue, sources, snapshot->live_tid ? snapshot->pid : 0, rows};
    return rk_torch_reader_read(reader, snapshot, rank, is_ending, name_site, &namer);
}
