/* content_shape.h: turns a value's listing into the shape by which it is compared and drawn. */
#pragma once

#include "node/backend/content_listing.h"

/** What cannot be read is among the shape's omissions. */
RkShape *rk_content_shape_new(const RkInferior *inferior, const RkContentListing *listing);
