/* torch_tensor.h: finds a tensor's elements from PyTorch's c10::TensorImpl, in memory alone.
 *
 * A compiler describes that class only in libc10 itself, which is mostly stripped. So its layout is
 * known here, and is checked against the object. */
#pragma once

#include "node/runtimes/strided_array.h"

typedef enum {
    RK_TORCH_TENSOR_NOT_RECOGNISED,
    RK_TORCH_TENSOR_UNDEFINED,
    RK_TORCH_TENSOR_FOUND,
} RkTorchTensorState;

/** Fills in @array if the tensor is found. @impl is the first and only word of an at::Tensor. */
RkTorchTensorState rk_torch_tensor_read(RkByteSource memory, uint64_t impl, RkStridedArray *array);

/** Returns the address of the Python object that stands for the tensor, or 0. */
uint64_t rk_torch_tensor_find_python_object(RkByteSource memory, uint64_t impl);

/** Sets @gradient to the TensorImpl of the tensor's gradient, which may be undefined, or to 0.
 * Fails if autograd's record is not recognised. */
bool rk_torch_tensor_find_gradient(RkByteSource memory, uint64_t impl, uint64_t *gradient);
