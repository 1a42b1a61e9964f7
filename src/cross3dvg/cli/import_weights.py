"""cross3dvg import-weights"""

from pathlib import Path
from typing import Literal

import tyro

from cross3dvg.errors import require_extra
from cross3dvg.models.paper.architecture import PAPER_ENCODER, PAPER_GLOVE, PointFeature


def run(
    file: tyro.conf.Positional[Path],
    out: Path,
    sizes: Path | None = None,
    glove: str = PAPER_GLOVE,
    encoder: str = PAPER_ENCODER,
    point_features: tuple[PointFeature, ...] | None = None,
    trained_on: Literal["scannet", "3rscan"] | None = None,
) -> None:
    """Turn a VoteNet or Cross3DVG checkpoint into a run, for --model or --start-from.

    Args:
        file: The checkpoint, such as model.pth or checkpoint.tar. An info.json beside it gives its options.
        out: The run's folder.
        sizes: The classes' mean sizes: a .npz or .npy array, the authors' bbox_size.pkl, or a prepared set.
            Those of ScanNet's 18 classes are built in.
        glove: The word vectors that the model learnt with: a file, or hf://OWNER/REPOSITORY/FILE.
        encoder: The multi-view model's image-text encoder: a Hugging Face name or a folder.
        point_features: What each point carries beside its position, if there is no info.json.
        trained_on: The dataset that the model learnt from, if there is no info.json.
    """
    require_extra("train", "torch", "safetensors")
    from cross3dvg.models.paper.importing import import_weights

    import_weights(
        file, out, sizes=sizes, glove=glove, encoder=encoder, point_features=point_features, trained_on=trained_on
    )
