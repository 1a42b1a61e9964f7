from typing import Annotated

import tyro

from cross3dvg.errors import require_extra
from cross3dvg.training.default.settings import DefaultTraining
from cross3dvg.training.paper.settings import PaperTraining

Settings = (
    Annotated[DefaultTraining, tyro.conf.subcommand("default", prefix_name=False)]
    | Annotated[PaperTraining, tyro.conf.subcommand("paper", prefix_name=False)]
)


def run(settings: Annotated[Settings, tyro.conf.arg(name="")]) -> None:
    """Train the default model or one of the paper's. Use 'accelerate launch -m cross3dvg' for several processes."""
    require_extra("train", "torch", "accelerate", "safetensors")
    if isinstance(settings, DefaultTraining):
        from cross3dvg.training.default.run import train_default

        train_default(settings)
    else:
        from cross3dvg.training.paper.run import train_paper

        train_paper(settings)
