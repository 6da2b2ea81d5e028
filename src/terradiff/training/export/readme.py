"""A saved model's ``README.md``, in the Hugging Face hub's card format."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from huggingface_hub import EvalResult, ModelCardData

from terradiff.inference.card import ModelCard
from terradiff.storage.files import write_text

_TEXT = """\
---
{metadata}
---

# {card.name}

A model for terradiff, after [Mask Approximation Net](https://arxiv.org/abs/2412.19179). It maps \
changes of {classes} between two images of one place, at {card.gsd:g} m per pixel. {captions}

```sh
terradiff compare BEFORE AFTER --model THIS_FOLDER --out result
```

## Data

{data}

## Scores

{scores}

## Terms

{card.terms}
"""


def write_readme(
    card: ModelCard,
    folder: Path,
    data: Sequence[str] = (),
    scores: Mapping[str, float] | None = None,
    remarks: str = "",
) -> None:
    """``data`` names the datasets. ``scores`` are on the first one's validation pairs."""
    results = [
        EvalResult("image-segmentation", data[0], data[0], name, round(score, 2))
        for name, score in (scores or {}).items()
    ]
    metadata = ModelCardData(
        model_name=card.name,
        library_name="terradiff",
        license="other",
        tags=["remote-sensing", "change-detection", *["change-captioning"] * bool(card.words)],
        eval_results=results or None,
    )
    rows = [f"| {each.metric_type} | {each.metric_value:.2f} |" for each in results]
    table = ["| Score | On the validation pairs that chose the checkpoint |", "|---|---|", *rows]
    text = _TEXT.format(
        metadata=metadata.to_yaml(),
        card=card,
        classes=" and ".join(f'"{name}"' for name in card.classes),
        captions="It describes them in words." if card.words else "It writes no captions.",
        data="\n".join(f"- {name}" for name in data) or "Not recorded.",
        scores="\n".join([*table, "", remarks]).strip() if rows else "Not recorded.",
    )
    write_text(folder / "README.md", text)
