"""A mistake on the GPU in the framework that the argument names."""

import sys


def triton_store():
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def scatter(out, stride, width: tl.constexpr):
        at = tl.program_id(0).to(tl.int64) * stride + tl.arange(0, width)
        tl.store(out + at, 1.0)  # at: triton

    cells = torch.zeros(1024, device="cuda")
    scatter[(4,)](cells, 1 << 34, width=128)
    return cells.sum().item()


def cupy_store():
    import cupy

    source = 'extern "C" __global__ void scatter(float *p) { p[(long)blockIdx.x << 34] = 1; }'
    cells = cupy.zeros(64, "f")
    cupy.RawKernel(source, "scatter")((2,), (32,), (cells,))
    return float(cells.sum())


def torch_index():
    import torch

    table = torch.ones(10, 4, device="cuda")
    return table[torch.tensor([1, 77], device="cuda")].sum().item()


def torch_memory():
    import torch

    return torch.empty(1 << 38, device="cuda").sum().item()


def torch_item():
    import torch

    cells = torch.ones(4, device="cuda").sum()
    torch.cuda._sleep(1 << 42)
    print("launched", flush=True)
    return cells.item()


print("computed", globals()[sys.argv[1]]())
