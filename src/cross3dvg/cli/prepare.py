import json as json_module
from pathlib import Path
from typing import Annotated

import tyro

from cross3dvg.datasets.preparing import Options, prepare

DEFAULT_OPTIONS = Options()


def run(
    source: Annotated[Path, tyro.conf.arg(metavar="DOWNLOAD")],
    /,
    out: Path = Path("sets"),
    options: Annotated[Options, tyro.conf.arg(name="")] = DEFAULT_OPTIONS,
    json: bool = False,
) -> None:
    """Turn ScanNet or 3RScan, as downloaded, into one set for each official split. Run it again to resume.

    Args:
        source: The folder that the dataset was downloaded to.
        out: Receives the sets: scannet-train, scannet-val, 3rscan-val and so on.
        json: Print JSON.
    """
    result = prepare(source, out, options)
    print(json_module.dumps(result.to_json()) if json else result)
