"""DINOv2 as the backbone: its tokens say what is there, and a small pyramid says exactly where."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.config import NetworkConfig
from terradiff.network.layers import conv_norm_relu

REPOSITORY = "facebook/dinov2-small"
TOKEN = 16
"""Pixels to a token's side. DINOv2 has 14, which no tile is a multiple of."""

TAPS = 3
"""The pyramid reads the tokens at this many evenly spaced depths."""

_HEAD_WIDTH, _POSITIONS_A_SIDE = 64, 37


class Dinov2(nn.Module):
    """The first blocks of the transformer."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        from transformers import Dinov2Config, Dinov2Model  # Takes seconds, and ResNets need none.

        width, depth = config.transformer_width, config.transformer_depth
        self.width, self.tile = width, config.tile
        shape = {
            "hidden_size": width,
            "num_hidden_layers": depth,
            "num_attention_heads": max(width // _HEAD_WIDTH, 1),
            "patch_size": TOKEN,
            "image_size": TOKEN * _POSITIONS_A_SIDE,
            "use_mask_token": False,
        }
        whole = Dinov2Model(Dinov2Config.from_dict(shape))
        self.embeddings, self.blocks = whole.embeddings, whole.encoder.layer

    def load_published(self, folder: str) -> None:
        """Take the weights in a folder that holds a copy of `REPOSITORY`."""
        from transformers import Dinov2Model

        published = Dinov2Model.from_pretrained(folder, local_files_only=True)
        self.blocks.load_state_dict(published.encoder.layer[: len(self.blocks)].state_dict())
        weights, name = published.embeddings.state_dict(), "patch_embeddings.projection.weight"
        # A stretched kernel answers as the published one would to a shrunk picture.
        shrinkage = (weights[name].shape[-1] / TOKEN) ** 2
        weights[name] = shrinkage * F.interpolate(weights[name], TOKEN, mode="bilinear")
        del weights["mask_token"]
        self.embeddings.load_state_dict(weights)

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) → (N, TAPS · width, H / 16, W / 16).

        Each tile is read alone, as in training. Attention across a window would double the time.
        """
        count, _, height, width = images.shape
        side, cells = self.tile, self.tile // TOKEN
        rows, columns = height // side, width // side
        tiles = images.reshape(count, 3, rows, side, columns, side).permute(0, 2, 4, 1, 3, 5)
        tokens, taps = self._embedded(tiles.reshape(-1, 3, side, side)), []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if depth % (len(self.blocks) // TAPS) == 0:
                taps.append(F.layer_norm(tokens[:, 1:], [self.width]))
        grid = torch.cat(taps, dim=2).reshape(count, rows, columns, cells, cells, -1)
        return (
            grid.transpose(2, 3)
            .reshape(count, rows * cells, columns * cells, -1)
            .permute(0, 3, 1, 2)
        )

    def _embedded(self, tiles: Tensor) -> Tensor:
        """As ``embeddings`` would, but a graph then resizes the positions once, as it opens."""
        own = self.embeddings
        patches = own.patch_embeddings(tiles)
        tokens = torch.cat([own.cls_token.expand(patches.shape[0], -1, -1), patches], dim=1)
        like = torch.zeros(1, (self.tile // TOKEN) ** 2 + 1, self.width)
        return tokens + own.interpolate_pos_encoding(like, self.tile, self.tile)


def _doubled(inputs: int, outputs: int) -> nn.Sequential:
    """A token knows where in its square a roof lies, so each quarter gets its own reading."""
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class Pyramid(nn.Module):
    """Four levels like a ResNet's, from the tokens and the picture's own edges."""

    widths = (16, 48, 64, 192)
    strides = (2, 4, 8, 16)

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        stem, fine, middle, coarse = self.widths
        self.stem = conv_norm_relu(3, stem, kernel=4, stride=2)
        self.edges = conv_norm_relu(stem, 2 * stem, kernel=4, stride=2)
        self.coarse = conv_norm_relu(TAPS * config.transformer_width, coarse, kernel=1)
        self.middle = nn.Sequential(_doubled(coarse, middle), conv_norm_relu(middle, middle))
        self.descent = _doubled(middle, 2 * stem)
        self.fine = nn.Sequential(conv_norm_relu(4 * stem, fine), conv_norm_relu(fine, fine))

    def forward(self, images: Tensor, tokens: Tensor) -> list[Tensor]:
        stem, coarse = self.stem(images), self.coarse(tokens)
        middle = self.middle(coarse)
        fine = self.fine(torch.cat([self.edges(stem), self.descent(middle)], dim=1))
        return [stem, fine, middle, coarse]
