"""Options that several commands share."""

from typing import Annotated

from typer import Option

from terradiff import defaults

_MODEL_PANEL = "Model"

ModelName = Annotated[
    str | None,
    Option(
        "--model",
        help="A run folder, a model folder or a Hugging Face id.",
        show_default="the bundled model",
        rich_help_panel=_MODEL_PANEL,
    ),
]
Gsd = Annotated[
    float | None,
    Option(
        "--gsd",
        help="Metres per pixel of images that have no georeference.",
        show_default=str(defaults.GSD),
    ),
]
Steps = Annotated[
    int | None,
    Option(
        "--steps",
        help="Denoising steps. 0 gives DiffImage's own mask; 1000 is ancestral DDPM.",
        show_default="the model's own",
        rich_help_panel=_MODEL_PANEL,
    ),
]
Samples = Annotated[
    int, Option("--samples", help="Diffusion samples to average.", rich_help_panel=_MODEL_PANEL)
]
Seed = Annotated[int, Option("--seed", help="Seed of the noise.", rich_help_panel=_MODEL_PANEL)]
Device = Annotated[
    str,
    Option(
        "--device",
        help="cpu (ONNX Runtime), or cuda (torch, from the train extra).",
        rich_help_panel=_MODEL_PANEL,
    ),
]
MinArea = Annotated[
    float, Option("--min-area", help="Drop changed objects smaller than this many square metres.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an earlier result in the output folder.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document on stdout.")]
