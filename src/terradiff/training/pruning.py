"""Fitting a wider backbone's weights to blocks that have fewer inner channels."""

from collections.abc import Mapping

from torch import Tensor, nn

from terradiff.network.backbone import BasicBlock, Bottleneck

_PER_CHANNEL = ("conv1.weight", "bn1.weight", "bn1.bias", "bn1.running_mean", "bn1.running_var")


def pruned(weights: Mapping[str, Tensor], target: nn.Module) -> dict[str, Tensor]:
    """``weights``, less the inner channels for which the blocks of ``target`` have no room.

    The channels that stay are those that move their block's output the most.
    """
    kept = dict(weights)
    for name, block in target.named_modules():
        if not isinstance(block, BasicBlock | Bottleneck) or f"{name}.bn1.weight" not in weights:
            continue
        scale, reader = weights[f"{name}.bn1.weight"], weights[f"{name}.conv2.weight"]
        if len(scale) <= block.bn1.num_features:
            continue
        effect = scale.float().abs() * reader.float().square().sum(dim=(0, 2, 3)).sqrt()
        channels = effect.topk(block.bn1.num_features).indices.sort().values
        kept |= {f"{name}.{key}": weights[f"{name}.{key}"][channels] for key in _PER_CHANNEL}
        kept[f"{name}.conv2.weight"] = reader[:, channels]
    return kept
