"""Fits a small model. With --clip its gradients are clipped, which matters only in some steps."""
import sys

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(1, 21):
    batch = torch.randn(32, 8) * (20 if step == 7 else 1)
    loss = (model(batch) - batch.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    if "--clip" in sys.argv:
        torch.nn.utils.clip_grad_value_(model.parameters(), 10)
    optimizer.step()
    print(step, loss.item())
