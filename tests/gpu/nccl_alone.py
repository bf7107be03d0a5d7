"""One of three ranks that call NCCL through ctypes, on one GPU. Rank 1 stalls at step 3.

Usage: nccl_alone.py LIBNCCL LIBCUDART
"""

import ctypes
import os
import sys
import time
from pathlib import Path

FLOAT, SUM, COUNT = 7, 0, ctypes.c_size_t(256)


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_ubyte * 128)]


def check(result):
    if result:
        sys.exit(f"a call returned {result}")


rank = int(os.environ["RANK"])
os.environ["NCCL_HOSTID"] = f"host{rank}"  # NCCL refuses two ranks of one host on one GPU.
nccl, cuda = map(ctypes.CDLL, sys.argv[1:])
unique, comm, data = UniqueId(), ctypes.c_void_p(), ctypes.c_void_p()
if rank == 0:
    check(nccl.ncclGetUniqueId(ctypes.byref(unique)))
    Path("nccl.new").write_bytes(bytes(unique))
    os.rename("nccl.new", "nccl.id")
while not Path("nccl.id").exists():
    time.sleep(0.01)
unique = UniqueId.from_buffer_copy(Path("nccl.id").read_bytes())
check(cuda.cudaMalloc(ctypes.byref(data), ctypes.c_size_t(4 * COUNT.value)))
check(nccl.ncclCommInitRank(ctypes.byref(comm), 3, unique, rank))
for step in range(6):
    if rank == 1 and step == 3:
        time.sleep(3600)
    check(nccl.ncclAllReduce(data, data, COUNT, FLOAT, SUM, comm, None))  # at: enqueue
    check(cuda.cudaStreamSynchronize(None))
