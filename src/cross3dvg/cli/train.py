from functools import reduce
from operator import or_
from typing import Annotated, Any

import tyro

from cross3dvg.models import registry

Settings: Any = reduce(
    or_,
    (
        Annotated[settings, tyro.conf.subcommand(name, prefix_name=False)]
        for name, settings in registry.training_settings().items()
    ),
)


def run(settings: Annotated[Settings, tyro.conf.arg(name="")]) -> None:
    """Train the default model or one of the paper's. Use 'accelerate launch -m cross3dvg' for several processes."""
    registry.train(settings)
