"""The dense 3MT as a researcher would write it in PyTorch, layer for layer the size of ours."""

from itertools import pairwise

import peers
import torch
from torch import nn
from torch.nn import functional as F

WIDTH, HEADS, MLP_WIDTH, HEAD_WIDTH, CLASSES = 512, 8, 1024, 256, 2
CNN_WIDTHS, GROUPS, IMAGE_TOKENS = (32, 64, 128, 256), 8, 256
NUMBERS, CATEGORIES, EMBEDDING_WIDTH = 3, (2, 6), 32


class Stage(nn.Module):
    """Self-attention within one modality, and what the query then finds in it."""

    def __init__(self) -> None:
        super().__init__()
        self.block = peers.pytorch_block(WIDTH, HEADS, MLP_WIDTH, 0)
        self.query = nn.Sequential(nn.LayerNorm(WIDTH, 1e-6), nn.Linear(WIDTH, WIDTH))
        self.key_value = nn.Sequential(nn.LayerNorm(WIDTH, 1e-6), nn.Linear(WIDTH, 2 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)

    def forward(self, fused: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        q = self.query(fused).unflatten(-1, (HEADS, 1, -1))
        key_value = self.key_value(self.block(tokens))
        k, v = key_value.unflatten(-1, (2, HEADS, -1)).permute(2, 0, 3, 1, 4)
        return fused + self.merge(F.scaled_dot_product_attention(q, k, v).flatten(1))


class ThreeMT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cnn = nn.Sequential()
        for before, after in pairwise((1, *CNN_WIDTHS)):
            self.cnn.append(nn.Conv2d(before, after, 3, padding=1, bias=False))
            self.cnn.extend([nn.MaxPool2d(2), nn.GroupNorm(GROUPS, after), nn.ReLU(inplace=True)])
        self.cnn.to(memory_format=torch.channels_last)
        self.image = nn.Linear(CNN_WIDTHS[-1], WIDTH)
        self.slope, self.offset, self.missing, self.position, self.query = (
            nn.Parameter(0.02 * torch.randn(rows, WIDTH))
            for rows in (NUMBERS, NUMBERS, NUMBERS, IMAGE_TOKENS, 1)
        )
        self.numerical = nn.Sequential(
            nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.tables = nn.ModuleList(nn.Embedding(1 + n, EMBEDDING_WIDTH) for n in CATEGORIES)
        self.categorical = nn.Linear(EMBEDDING_WIDTH, WIDTH)
        self.stages = nn.ModuleList(Stage() for _ in range(3))
        self.head = nn.Sequential(
            nn.LayerNorm(WIDTH, 1e-6),
            nn.Linear(WIDTH, HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(HEAD_WIDTH, CLASSES),
        )

    def forward(self, gray: torch.Tensor, clinical: torch.Tensor) -> torch.Tensor:
        numbers, codes = clinical[:, :NUMBERS, None], clinical[:, NUMBERS:].long()
        embedded = [table(column) for table, column in zip(self.tables, codes.T, strict=True)]
        scores = numbers.nan_to_num() * self.slope + self.offset
        cells = self.cnn(gray.permute(0, 3, 1, 2)).flatten(2).mT
        modalities = [
            self.categorical(torch.stack(embedded, 1)),
            self.numerical(torch.where(numbers.isnan(), self.missing, scores)),
            self.image(cells) + self.position,
        ]
        fused = self.query.expand(len(gray), -1)
        for stage, tokens in zip(self.stages, modalities, strict=True):
            fused = stage(fused, tokens)
        return self.head(fused)
