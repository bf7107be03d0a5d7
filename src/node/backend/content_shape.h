/* content_shape.h: turns a value's listing into the shape by which it is compared and drawn. */
#pragma once

#include "common/model/shape.h"
#include "node/backend/backend.h"

/** The text is as content_listing.h has it. What cannot be read is among the omissions. */
RkShape *rk_content_shape_new(RkInferior *inferior, const char *text_of_listing);

/** The same for the at::Tensor whose c10::TensorImpl is at @impl. */
RkShape *rk_content_shape_of_tensor(RkInferior *inferior, uint64_t impl);
