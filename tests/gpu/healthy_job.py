"""Prints the microseconds of a step with many small kernels, and of one large kernel."""

import time

import torch

model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(8))).cuda()
optimizer = torch.optim.SGD(model.parameters(), 1e-3)
batch = torch.ones(32, 256, device="cuda")
square = torch.ones(8192, 8192, device="cuda", dtype=torch.bfloat16)


def step():
    optimizer.zero_grad()
    model(batch).sum().backward()
    optimizer.step()


def measure(work, times):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(times):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / times * 1e6


print(min(measure(step, 200) for _ in range(3)),
      min(measure(lambda: square @ square, 30) for _ in range(3)))
