"""The bag-of-words VAE of Eq. 3 to 5 and 7."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from tadcli.models.encoders.base import adopt
from tadcli.models.store import Weights


class Vae(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        words, topics = weights["topic_words"].shape
        self.embedding = nn.Parameter(torch.empty(words, topics))
        self.bias = nn.Parameter(torch.empty(topics))
        self.mean = nn.Linear(topics, topics)
        self.log_deviation = nn.Linear(topics, topics)
        self.topic_words = nn.Parameter(torch.empty(words, topics))
        adopt(self, weights)

    def encode(self, bags: csr_array) -> tuple[Tensor, Tensor]:
        """Eq. 3. The heads are linear: after a ReLU, no deviation could fall below 1."""
        words, starts, sizes = map(
            self._on_device, (bags.indices, bags.indptr, np.diff(bags.indptr))
        )
        total = functional.embedding_bag(words, self.embedding, starts[:-1], mode="sum")
        hidden = (total / sizes.clamp(min=1).sqrt()[:, None] + self.bias).relu()
        return self.mean(hidden), self.log_deviation(hidden).clamp(-8, 4)

    def sample(self, mean: Tensor, log_deviation: Tensor) -> Tensor:
        """Eq. 4 in training, and the mean otherwise."""
        return mean + log_deviation.exp() * torch.randn_like(mean) if self.training else mean

    def log_likelihood(self, bags: csr_array, z: Tensor) -> Tensor:
        """Eq. 5, summed over the words present. Each word comes from a mix of the topics."""
        posts = self._on_device(np.repeat(np.arange(bags.shape[0]), np.diff(bags.indptr)))
        theta = z.softmax(1).index_select(0, posts)  # both (words present, topics)
        phi = self.topic_words.softmax(0).index_select(0, self._on_device(bags.indices))
        return ((theta * phi).sum(1) + 1e-12).log().sum()

    def forward(self, bags: csr_array) -> tuple[Tensor, Tensor]:
        """z, and the negative ELBO of Eq. 7 for the average post."""
        mean, log_deviation = self.encode(bags)
        z = self.sample(mean, log_deviation)
        divergence = (0.5 * (mean**2 + (2 * log_deviation).exp() - 1) - log_deviation).sum()
        return z, (divergence - self.log_likelihood(bags, z)) / len(z)

    def _on_device(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.bias.device)
