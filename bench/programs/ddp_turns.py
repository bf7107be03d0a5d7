"""Trains a small model for as many steps as the pipe NAME.go asks, and prints a step's time."""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
layers = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
model = nn.parallel.DistributedDataParallel(layers)
optimizer = torch.optim.SGD(model.parameters(), lr=0.0)
batch = torch.ones(32, 64)
steps = torch.zeros(1, dtype=torch.int64)
while True:
    if dist.get_rank() == 0:
        with open(f"{sys.argv[1]}.go") as pipe:
            steps[0] = int(pipe.read())
    dist.broadcast(steps, 0)
    if not steps:
        break
    start = time.perf_counter()
    for _ in range(int(steps)):
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
    if dist.get_rank() == 0:
        print((time.perf_counter() - start) / int(steps), flush=True)
dist.destroy_process_group()
