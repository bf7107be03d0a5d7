#include "node/stacks/frame_details.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/proc.h"

#include <string.h>

static void reverse(GArray *frames)
{
    for (size_t i = 0; i < frames->len / 2; i++) {
        RkFrame held = *rk_frames_at(frames, i);
        *rk_frames_at(frames, i) = *rk_frames_at(frames, frames->len - 1 - i);
        *rk_frames_at(frames, frames->len - 1 - i) = held;
    }
}

const char *rk_frames_merge(GArray *frames, const RkFrameMerge *merge)
{
    const char *note =
        merge->python ? rk_python_interleave(merge->python, merge->spans, frames) : NULL;
    reverse(frames);
    if (merge->limits_depth) {
        rk_frames_limit_depth(frames);
    }
    rk_glue_mark(merge->glue, frames, merge->interpreter);
    return note;
}

bool rk_frame_is_users_line(const RkFrame *frame)
{
    return frame->line && !rk_frame_is_runtime(frame);
}

static bool quote_python(RkSourceCache *sources, RkFrame *frame, pid_t pid)
{
    // Python keeps a path as it was given, and calls code without a file "<string>" or the like.
    if (frame->file[0] == '<') {
        return true;
    }
    g_autofree char *folder =
        g_path_is_absolute(frame->file) ? NULL : rk_proc_read_link(pid, "cwd");
    g_autofree char *path = folder ? g_build_filename(folder, frame->file, NULL) : NULL;
    RkFrame located = {.file = path ? rk_text_intern(path) : frame->file, .line = frame->line};
    bool is_current = rk_source_cache_fill(sources, &located, pid, rk_proc_started_us(pid));
    frame->source = located.source;
    return is_current;
}

bool rk_frame_quote(RkSourceCache *sources, RkFrame *frame, pid_t pid, int64_t built_us)
{
    if (!frame->file || !frame->line) {
        return true;
    }
    return rk_frame_is_python(frame) ? quote_python(sources, frame, pid)
                                     : rk_source_cache_fill(sources, frame, pid, built_us);
}

bool rk_frame_quote_script(RkSourceCache *sources, RkFrame *frame, pid_t pid)
{
    return !rk_frame_is_python(frame) || rk_frame_is_python_library(frame) ||
           rk_frame_quote(sources, frame, pid, 0);
}
