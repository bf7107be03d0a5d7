"""Rank 1 skips an all_reduce. Each rank notes its longest pause, through ticker.c."""

import ctypes
import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
ctypes.CDLL(sys.argv[1]).start_ticking(dist.get_rank())
print("ready", flush=True)
if dist.get_rank() != 1:
    dist.all_reduce(torch.ones(4))
dist.barrier()
