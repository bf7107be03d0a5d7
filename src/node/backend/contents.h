/* contents.h: the digests of values whose printed form may be cut or rounded. */
#pragma once

#include "common/protocol/content_messages.h"
#include "node/backend/backend.h"

/** Why a value is read. */
typedef enum {
    RK_CONTENT_NAMED,  /* The user has asked for this one. */
    RK_CONTENT_LISTED, /* It is one of many, so less of a very large one is read. */
    RK_CONTENT_TRACED, /* The rank goes on at once, so nothing more can be asked about it. */
    RK_CONTENT_WHOLE,  /* Like RK_CONTENT_NAMED, and its text is to leave nothing out. */
} RkContentUse;

/**
 * Reads all that a listing of content_listing.h describes. Returns NULL if its text is "".
 * For an at::Tensor it replaces *@text, which is the value as printed, by the first elements; and
 * likewise if the listing has a preview.
 */
RkContent *rk_content_read(RkInferior *inferior, const char *text_of_listing, RkContentUse use,
                           char **text);

/** Tests whether gdb or Python has left something out of the printed value @text. */
bool rk_value_text_is_cut(const char *text);

/** Forgets the values that have been read in each of @inferiors. */
void rk_contents_forget(const GPtrArray *inferiors);

/** Fills in @part. Fails if that value has been forgotten, or can no longer be read. */
bool rk_content_read_part(RkInferior *inferior, const RkContentRequest *request,
                          RkContentPart *part);
