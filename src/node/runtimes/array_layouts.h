/* array_layouts.h: from NumPy's and PyTorch's Python objects to their arrays, without symbols. */
#pragma once

#include "node/runtimes/python_heap.h"
#include "node/runtimes/strided_array.h"

typedef struct RkPythonArray {
    RkStridedArray elements;
    bool is_tensor;
    uint64_t tensor; /* Its TensorImpl; 0 for a part that an expression has selected. */
} RkPythonArray;

/** Reads past @heap's copies of pages, for which an array may be too large. */
RkByteSource rk_python_array_memory(RkHeap *heap);

/** Describes @object, if it is an ndarray or one of NumPy's numbers. */
bool rk_numpy_describe(RkHeap *heap, uint64_t object, RkPythonArray *array);

/** Describes @object, if it is a torch.Tensor or a Parameter whose layout fits. */
bool rk_torch_describe(RkHeap *heap, uint64_t object, RkPythonArray *array);

/** Describes the gradient of @tensor. If it has none, the result's tensor is 0. */
bool rk_torch_describe_gradient(RkHeap *heap, const RkPythonArray *tensor, RkPythonArray *gradient);
