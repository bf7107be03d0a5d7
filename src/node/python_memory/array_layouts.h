/* array_layouts.h: where NumPy and PyTorch keep an array's description. It needs no symbols. */
#pragma once

#include "node/python_memory/python_arrays.h"

/** Reads past @heap's copies of pages, for which an array may be too large. */
RkByteSource rk_python_array_memory(RkHeap *heap);

/** Describes @object, if it is an ndarray or one of NumPy's numbers. */
bool rk_numpy_describe(RkHeap *heap, uint64_t object, RkPythonArray *array);

/** Describes @object, if it is a torch.Tensor or a Parameter whose layout fits. */
bool rk_torch_describe(RkHeap *heap, uint64_t object, RkPythonArray *array);

/** Describes the gradient of @tensor. If it has none, the result's tensor is 0. */
bool rk_torch_describe_gradient(RkHeap *heap, const RkPythonArray *tensor, RkPythonArray *gradient);
