"""Three NCCL ranks that share one GPU. The argument chooses a mistake, made at step 3.

With the second argument `gloo` they need no GPU.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

rank, mistake = int(os.environ["RANK"]), sys.argv[1]
os.environ["NCCL_HOSTID"] = f"host{rank}"  # NCCL refuses two ranks of one host on one GPU.
has_gpu = sys.argv[2:] != ["gloo"]
device = "cuda" if has_gpu else "cpu"


def load_batch(step):
    if mistake == "loader" and rank == 1 and step == 3:
        time.sleep(3600)  # at: loader
    return torch.ones(1024, device=device)


def train_step(step, group):
    grad, wrong = load_batch(step), rank == 1 and step == 3
    if mistake == "size" and wrong:
        grad = torch.ones(1 << 20, device=device)
    if mistake == "kernel" and wrong:
        torch.cuda._sleep(1 << 42)
    if mistake == "assert" and wrong:
        grad = grad[torch.tensor([5000], device=device)].expand(1024).contiguous()
    if mistake == "order" and wrong:
        dist.broadcast(grad, 0)  # at: order
    if mistake == "groups" and wrong:
        dist.all_reduce(grad.clone(), group=group)  # at: groups
    if not (mistake == "skip" and wrong):
        dist.all_reduce(grad)  # at: world
    if not (mistake == "groups" and wrong):
        dist.all_reduce(grad, group=group)
    return grad.sum().item()


if has_gpu:
    torch.cuda.set_device(0)
    dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
else:
    dist.init_process_group("gloo")
second = dist.new_group()
for step in range(6):
    loss = train_step(step, second)
print(rank, "done", loss)
dist.destroy_process_group()
