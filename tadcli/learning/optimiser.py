"""The state of AdamW, for torch's own fused step.

`torch.optim.AdamW` imports the compiler, which adds over a second to every run that trains.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class AdamW:
    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        rate: float,
        epsilon: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters: list[Tensor] = [p for p in parameters if p.requires_grad]
        self.rate, self.epsilon, self.weight_decay = rate, epsilon, weight_decay
        self._means = [torch.zeros_like(p) for p in self.parameters]
        self._squares = [torch.zeros_like(p) for p in self.parameters]
        self._steps = [p.new_zeros(()) for p in self.parameters]

    def tensors(self) -> list[Tensor]:
        """Everything that a step changes."""
        return [*self.parameters, *self._means, *self._squares, *self._steps]

    @torch.no_grad()
    def step(self, scale: float = 1.0) -> None:
        """Follow the gradients at `scale` times the rate, and clear them."""
        adamw(
            self.parameters,
            [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters],
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate * scale,
            weight_decay=self.weight_decay,
            eps=self.epsilon,
            maximize=False,
        )
        for parameter in self.parameters:
            parameter.grad = None
