"""Calls the operator of cube.cpp, and its backward. See docs/guide/python.md."""

import torch

torch.ops.load_library("./cube.so")
x = torch.tensor([1.0, 2.0], requires_grad=True)
loss = torch.ops.my.cube(x).sum()
loss.backward()
print(x.grad)
