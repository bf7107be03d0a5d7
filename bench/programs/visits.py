"""visits.py array|tensor|state: passes one line with 100 MB, and times that as visits.c does."""
import sys
import time

VISITS = 3
if sys.argv[1] == "array":
    import numpy
    value = numpy.arange(12_600_000.0)
else:
    import torch
    value = (torch.arange(25_200_000.0) if sys.argv[1] == "tensor" else
             torch.nn.Sequential(*(torch.nn.Linear(355, 355) for _ in range(200))).state_dict())
    for tensor in value.values() if sys.argv[1] == "state" else ():
        tensor.fill_(1)
times = []
for _ in range(VISITS + 2):
    times.append(time.monotonic())  # at: visit
with open("visit_seconds", "w") as file:
    print((times[-1] - times[1]) / VISITS, file=file)
