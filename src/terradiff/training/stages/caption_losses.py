"""What the caption decoder minimises."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.inference.vocabulary import PAD
from terradiff.network.captioner import Captioner

VERDICT_WEIGHT = 0.2


class CaptionObjective(nn.Module):
    def __init__(self, captioner: Captioner) -> None:
        super().__init__()
        self.captioner = captioner

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """``sentences`` is (N, R, T). Every pair has a first one; the others may be padding."""
        memory, sentences = self.captioner.remember(batch["features"].float()), batch["sentences"]
        surprise, verdicts = memory.new_zeros((), dtype=torch.float32), []
        # A row at a time, since padding all to the longest sentence would double the work.
        for row, weights in zip(sentences.unbind(1), batch["weights"].unbind(1), strict=True):
            if (present := row[:, 0] != PAD).any():
                tokens = row[present, : int((row != PAD).sum(dim=1).max())]
                logits = self.captioner.follow(memory[:, :, present], tokens[:, :-1]).float()
                verdicts.append(logits[:, 0])
                by_word = F.cross_entropy(
                    logits[:, 1:].flatten(0, 1),
                    tokens[:, 2:].flatten(),
                    ignore_index=PAD,
                    reduction="none",
                    label_smoothing=0.05,
                )
                surprise = surprise + (weights[present, None] * by_word.view(len(tokens), -1)).sum()
        return {
            "words": surprise / (sentences[..., 2:] != PAD).sum(),
            "verdict": VERDICT_WEIGHT * F.cross_entropy(verdicts[0], sentences[:, 0, 1]),
        }
