from pathlib import Path

from cross3dvg.errors import require_extra


def run(set: Path, /, out: Path, minutes: float = 5, model: Path | None = None, seed: int = 0) -> None:
    """Train the bundled model further on your own rooms, and keep whatever gets better on rooms held out.

    Args:
        set: A set of labelled scans, from 'prepare' or 'annotate'. Descriptions are optional.
        out: A new folder for the run. Use it with --model, or Grounder.load.
        minutes: About how much time of one processor core to spend.
        model: A run to start from, in place of the bundled model.
        seed: For the rooms held out, and for training.
    """
    require_extra("train", "torch", "accelerate", "onnx")
    from cross3dvg.models.default.finetune import finetune

    print(finetune(set, out, minutes, model, seed))
