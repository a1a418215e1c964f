"""A vision transformer in the form of DINOv2 (Oquab et al., 2023), which reads only the patches that it is given.

MONAI's ViT has no layer scale, so it cannot hold DINOv2's weights.
"""

import math

import torch
from monai.networks.blocks.mlp import MLPBlock
from torch import Tensor, nn
from torch.nn import functional as F

from screening.networks.shapes import PATCH, ScoreShape

_PUBLISHED_NAMES = {
    "norm1": "norm1",
    "project": "attention.output.dense",
    "norm2": "norm2",
    "mlp.linear1": "mlp.fc1",
    "mlp.linear2": "mlp.fc2",
}


class TransformerBlock(nn.Module):
    """Self-attention, then a perceptron. Each adds a scaled change to the tokens."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = MLPBlock(width, 4 * width)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.scale1 * self.project(attended)
        return tokens + self.scale2 * self.mlp(self.norm2(tokens))


class VisionTransformer(nn.Module):
    """An encoder that turns chosen patches of a picture into tokens. The first token stands for the whole."""

    def __init__(self, shape: ScoreShape) -> None:
        super().__init__()
        self.grid = shape.size // PATCH
        self.embed = nn.Linear(3 * PATCH**2, shape.width)
        self.class_token = nn.Parameter(torch.zeros(shape.width))
        self.positions = nn.Parameter(0.02 * torch.randn(self.grid**2, shape.width))
        self.blocks = nn.Sequential(*(TransformerBlock(shape.width, shape.heads) for _ in range(shape.blocks)))
        self.norm = nn.LayerNorm(shape.width, 1e-6)

    def forward(self, images: Tensor, chosen: Tensor) -> Tensor:
        """(batch, 1 + patches, width) tokens. `chosen` is (batch, patches), and counts the patches row by row."""
        patches = images.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).permute(0, 2, 3, 1, 4, 5).flatten(3)
        tokens = self.embed(patches.flatten(1, 2).take_along_dim(chosen[..., None], 1)) + self.positions[chosen]
        return self.norm(self.blocks(torch.cat([self.class_token.expand(len(tokens), 1, -1), tokens], 1)))

    def depth_of(self, parameter: str) -> int:
        """How deep a named parameter lies: 0 in the embedding, 1 in the first block, and so on."""
        layer, _, rest = parameter.partition(".")
        return int(rest.partition(".")[0]) + 1 if layer == "blocks" else len(self.blocks) * (layer == "norm")

    def from_published(self, published: dict[str, Tensor]) -> dict[str, Tensor]:
        """This network's state from DINOv2's published file, whose positions are for a larger picture."""
        positions = published["embeddings.position_embeddings"][0]
        square = positions[1:].T.unflatten(1, (math.isqrt(len(positions)), -1))
        state = {
            "class_token": published["embeddings.cls_token"][0, 0] + positions[0],
            "positions": F.interpolate(square[None], self.grid, mode="bicubic")[0].flatten(1).T,
        }
        for kind in ("weight", "bias"):
            state[f"norm.{kind}"] = published[f"layernorm.{kind}"]
            state[f"embed.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
            for index in range(len(self.blocks)):
                ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
                for name, their_name in _PUBLISHED_NAMES.items():
                    state[f"{ours}.{name}.{kind}"] = published[f"{theirs}.{their_name}.{kind}"]
                apart = [published[f"{theirs}.attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
                state[f"{ours}.qkv.{kind}"] = torch.cat(apart)
                state |= {f"{ours}.scale{n}": published[f"{theirs}.layer_scale{n}.lambda1"] for n in (1, 2)}
        return state | {"embed.weight": state["embed.weight"].flatten(1)}
