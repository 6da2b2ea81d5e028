"""Optimisers and the learning rate's course."""

from typing import Any

import torch
from torch import Tensor, nn

from terradiff.training.config import StageConfig

WARM_UP = 0.03
"""The share of a stage over which the learning rate rises."""

MIN_MUON_SIDE = 16
"""Thinner matrices are input and output layers, which Muon does not suit."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 by five quintic Newton–Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # Iterating on the small Gram matrix touches the wide one only twice.
    gram = matrix @ matrix.T
    identity = product = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * gram @ gram
        gram, product = factor @ gram @ factor, factor @ product
    return product @ matrix


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for the groups marked ``muon``, and AdamW for the others.

    torch's own takes no convolutions and works in bfloat16, which most CPUs only emulate.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group["muon"]:
                for parameter in group["params"]:
                    self._update(parameter, group)
        return super().step(closure)

    def _update(self, parameter: Tensor, group: dict[str, Any]) -> None:
        if (gradient := parameter.grad) is None:
            return
        beta = group["betas"][0]
        momentum = self.state[parameter].setdefault("momentum", torch.zeros_like(parameter))
        momentum.lerp_(gradient, 1 - beta)
        direction = orthogonalised(gradient.lerp(momentum, beta).flatten(1))
        # This matches the size of AdamW's steps, so that one learning rate serves both.
        size = 0.2 * max(direction.shape) ** 0.5
        parameter.mul_(1 - group["lr"] * group["weight_decay"])
        parameter.sub_(direction.reshape(parameter.shape), alpha=group["lr"] * size)
        parameter.grad = None  # AdamW then passes it by.

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # AdamW looks for a step count in every parameter's state.
        for state in state_dict["state"].values():
            state.setdefault("step", torch.tensor(0.0))
        super().load_state_dict(state_dict)


def build_optimizer(
    module: nn.Module, config: StageConfig, backbone_rate: float
) -> torch.optim.Optimizer:
    """Each group's ``peak`` is its full learning rate. Only matrices decay."""
    groups: dict[tuple[float, bool, bool], list[Tensor]] = {}
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            rate = config.learning_rate * (backbone_rate if ".backbone." in name else 1)
            is_matrix = name.endswith(".weight") and parameter.ndim > 1
            is_hidden = is_matrix and min(parameter.flatten(1).shape) >= MIN_MUON_SIDE
            # On a CPU, Muon's step over a transformer would take half as long as the gradient.
            is_hidden &= ".backbone.blocks." not in name
            groups.setdefault((rate, is_matrix, is_hidden), []).append(parameter)
    kind = {"muon": Muon, "adamw": torch.optim.AdamW, "adam": torch.optim.Adam}[config.optimizer]
    return kind(
        [
            {
                "params": parameters,
                "peak": rate,
                "weight_decay": config.weight_decay * is_matrix,
                "muon": is_hidden,
            }
            for (rate, is_matrix, is_hidden), parameters in groups.items()
        ],
        betas=(config.momentum, 0.999),
    )


def set_rates(optimizer: torch.optim.Optimizer, share: float) -> None:
    """Each group's, to a share of its peak."""
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * share


def annealed(step: int, steps: int) -> float:
    """The share of the peak learning rate at ``step``, counted from 0: a rise, then a line to 0."""
    return min((step + 1) / max(WARM_UP * steps, 1), (1 - step / steps) / (1 - WARM_UP), 1)
