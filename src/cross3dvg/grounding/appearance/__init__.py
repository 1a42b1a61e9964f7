"""The default model, helped by photographs and textures. For a scan with neither, it changes and costs nothing."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cross3dvg.errors import InputError
from cross3dvg.geometry.floors import Floors
from cross3dvg.grounding.appearance.asking import RankerWithLooks, SentenceMatcher
from cross3dvg.grounding.appearance.encoders import Encoder, open_encoder
from cross3dvg.grounding.appearance.mixing import fitted_mixing
from cross3dvg.grounding.appearance.naming import LOOKED_WITH, LOOKS, Namer
from cross3dvg.models.default.predict import DefaultModel
from cross3dvg.models.protocol import Ranker
from cross3dvg.models.siglip import SIGLIP
from cross3dvg.objects.storeys import with_storeys
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan

log = logging.getLogger(__name__)


class AppearanceModel:
    def __init__(self, base: DefaultModel, encoder: str | Path = SIGLIP, always: bool = False) -> None:
        """`encoder` is a SigLIP or CLIP model on the hub, or a folder. `always` looks at coloured points too."""
        self.base, self.encoder_name, self.always = base, str(encoder), always

    @cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self.encoder_name, self.base.localiser.lexicon)

    @cached_property
    def namer(self) -> Namer:
        return Namer(self.base.classes, self.encoder)

    def find(self, scan: Scan) -> ObjectTable:
        return self.look(scan, self.base.find(scan))

    def look(
        self, scan: Scan, table: ObjectTable, floors: Floors | None = None, notes: list[str] | None = None
    ) -> ObjectTable:
        """The finder's table, with what the scan's pictures add. If they cannot be used, `notes` is told why."""
        renders = any(material.texture for material in scan.materials) or (self.always and scan.colors is not None)
        if not (len(table) and (renders or scan.frames)):
            return table
        # Imported late, with numba: saved scenes need none of it.
        from cross3dvg.grounding.appearance.looking import look_at, with_looks

        floors = floors or Floors()
        try:
            seen = with_looks(table, *look_at(scan, table, floors, self.namer, renders))
            if not seen.features[LOOKS].any():
                raise InputError("none of them shows an object; are their poses in the scan's coordinates?")
            named = self.namer.named(with_storeys(seen, floors), fitted_mixing())
        except InputError as error:
            (log.warning if notes is None else notes.append)(f"indexed by shape alone, without its pictures: {error}")
            return table
        features = {name: named.features[name] for name in seen.features}
        return replace(named, ids=tuple(range(len(named))), features=features)

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> Ranker:
        ranker = self.base.encode(objects, frames)
        if LOOKED_WITH not in objects.features:
            return ranker
        try:
            if self.encoder.name not in objects.features[LOOKED_WITH]:
                return ranker
            match = SentenceMatcher(objects, self.namer, fitted_mixing(), self.base.localiser)
        except InputError as error:  # Only an encoder that needs torch can be missing here.
            log.warning("Sentences are not compared with this scene's pictures: %s", error)
            return ranker
        return RankerWithLooks(ranker, objects, match, fitted_mixing())
