#include "node/control/post_mortem.h"

#include "node/control/native_frames.h"
#include "node/control/python_link.h"

// The fields of the helper's records; see rank/preload/python_stops.py.
enum {
    RAISED_TEXT = 1,
    RAISED_FUNCTION,
    FRAME_FUNCTION = 1,
    FRAME_IS_EARLIER = 4,
};

static void post_mortem_clear(void *state)
{
    RkPostMortem *post_mortem = state;
    g_clear_pointer(&post_mortem->frames, g_array_unref);
    *post_mortem = (RkPostMortem){0};
}

static RkPostMortem *post_mortem_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(RkPostMortem), post_mortem_clear};
    return rk_inferior_part(inferior, &part);
}

void rk_post_mortem_read_exceptions(const json_t *report, RkStop *stop)
{
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        if (g_str_equal(rk_python_field(record, 0), "raised")) {
            RkFrame frame = rk_python_read_frame(record, RAISED_FUNCTION);
            RkRaised *raised = rk_schema_list_add(&rk_raised_schema, &stop->exceptions);
            *raised = (RkRaised){g_strdup(rk_python_field(record, RAISED_TEXT)),
                                 rk_place_from_frame(&frame)};
        }
    }
}

void rk_post_mortem_read_frames(RkInferior *inferior, int thread, const json_t *report)
{
    RkPostMortem *post_mortem = post_mortem_of(inferior);
    post_mortem_clear(post_mortem);
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        if (g_str_equal(rk_python_field(record, 0), "frame")) {
            RkFrame frame = rk_python_read_frame(record, FRAME_FUNCTION);
            post_mortem->frames = post_mortem->frames ? post_mortem->frames : rk_frames_new();
            g_array_append_val(post_mortem->frames, frame);
            post_mortem->n_earlier += g_str_equal(rk_python_field(record, FRAME_IS_EARLIER), "1");
            post_mortem->thread = thread;
        }
    }
    if (post_mortem->frames) {
        rk_glue_mark(inferior->pool->glue, post_mortem->frames, NULL);
    }
}

const RkPostMortem *rk_post_mortem_find(const RkInferior *inferior, int thread)
{
    const RkPostMortem *post_mortem = post_mortem_of(inferior);
    return post_mortem->frames && post_mortem->thread == thread &&
                   rk_python_state(inferior)->held_thread == thread
               ? post_mortem
               : NULL;
}
