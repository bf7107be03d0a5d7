"""Trains on two ranks, and hangs: rank 1 has one batch fewer. docs/guide/pytorch.md finds that."""
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batches = torch.randn(9, 8, 4)[dist.get_rank()::dist.get_world_size()]
for batch in batches:
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
dist.barrier()
dist.destroy_process_group()
