"""A default model as torch modules: read from a run to be trained further, and written as one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.models.default.export import export_graphs
from cross3dvg.models.default.files import LEXICON_FILE, Part, members, read_weights, weights_path
from cross3dvg.models.default.format2 import current_name, recover_weights
from cross3dvg.models.finder.network import FinderNetworks
from cross3dvg.models.localiser.network import LocaliserNetworks
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.runs import RECORD_FILE, RunRecord

Networks = TypeVar("Networks", bound=nn.Module)


@dataclass(frozen=True, eq=False)
class DefaultNetworks:
    finders: Sequence[FinderNetworks]
    localisers: Sequence[LocaliserNetworks]
    classes: Sequence[str]
    lexicon: Lexicon
    more_classes: Sequence[str] = ()
    """What the finders name beside `classes`. To the localisers these are labels like any user's."""

    @property
    def finder_classes(self) -> list[str]:
        return [*self.classes, *self.more_classes]

    @classmethod
    def read(cls, folder: Path) -> "DefaultNetworks":
        record = RunRecord.read(folder)
        if record.family != "default":
            raise InputError(f"{folder}: not a run of the default model")
        classes, more = record.settings["classes"], record.settings.get("more_classes", [])

        def loaded(part: Part, kind: type[Networks], count: int) -> list[Networks]:
            width = record.settings[f"{part}_width"]
            return [
                filled(kind(width, count), _stored(folder, record, part, member), folder)
                for member in members(record, part)
            ]

        finders = loaded("finder", FinderNetworks, len(classes) + len(more))
        lexicon = Lexicon.load(folder / LEXICON_FILE)
        return cls(finders, loaded("localiser", LocaliserNetworks, len(classes)), classes, lexicon, more)

    def write(self, folder: Path, trained_on: Sequence[str], settings: Mapping[str, Any]) -> None:
        """`settings` must hold the widths. The record comes last: it marks the run as finished."""
        (folder / RECORD_FILE).unlink(missing_ok=True)
        for member, finder in enumerate(self.finders):
            save_weights(finder, weights_path(folder, "finder", member))
        for member, localiser in enumerate(self.localisers):
            save_weights(localiser, weights_path(folder, "localiser", member))
        export_graphs(
            self.finders[0].eval(), self.localisers[0].eval(), self.classes, self.more_classes, self.lexicon, folder
        )
        self.lexicon.save(folder / LEXICON_FILE)
        counts = {"finders": len(self.finders), "localisers": len(self.localisers)}
        classes = {"classes": list(self.classes), "more_classes": list(self.more_classes)}
        RunRecord("default", "cross3dvg", sorted(trained_on), {**settings, **counts, **classes}).write(folder)


def _stored(folder: Path, record: RunRecord, part: Part, member: int) -> dict[str, np.ndarray]:
    if record.format == 2:
        return recover_weights(folder, part, member)
    return read_weights(weights_path(folder, part, member))


def save_weights(networks: nn.Module, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(save({name: values.cpu().contiguous() for name, values in networks.state_dict().items()}))


def filled(networks: Networks, weights: Mapping[str, np.ndarray], source: Path) -> Networks:
    """Layers that are newer than the weights keep their starting values, which leave the answers as they were."""
    try:
        state = {current_name(name): torch.from_numpy(values) for name, values in weights.items()}
        if strangers := networks.load_state_dict(state, strict=False).unexpected_keys:
            raise RuntimeError(strangers)
    except RuntimeError as error:
        raise InputError(f"{source}: its weights were trained with other widths or another set") from error
    return networks.eval()
