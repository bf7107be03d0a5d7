"""Rank 1 calls another collective than rank 0, after printing the time."""

import random
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
for _ in range(3000):
    dist.all_reduce(torch.ones(4))
if dist.get_rank() == 1:
    time.sleep(random.uniform(0, 0.5))  # At any point between two of Rankle's rounds.
    print(f"mismatch at {time.monotonic()}", flush=True)
    dist.barrier()
else:
    dist.all_reduce(torch.ones(4))
