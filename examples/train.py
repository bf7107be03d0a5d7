"""Prints a loss of inf on 4 ranks. Its operator is in ops.cpp."""

import ops
from mpi4py import MPI

world = MPI.COMM_WORLD


def loss(step: int) -> float:
    scores = [1.0, 2.0, 100.0 * step * world.rank]
    total: float = ops.reduce("log_sum_exp", scores)
    return total - scores[2]


for step in range(4):
    mean = world.allreduce(loss(step)) / world.size
    if world.rank == 0:
        print(f"step {step}: loss {mean:.3f}")
