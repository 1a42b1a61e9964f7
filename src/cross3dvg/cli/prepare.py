import json as json_module
from pathlib import Path
from typing import Annotated

import tyro

from cross3dvg.datasets.preparing import Options, Preparation, extend_set, prepare
from cross3dvg.errors import InputError
from cross3dvg.files import user_path
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.saved_scenes import is_saved_scene

DEFAULT_OPTIONS = Options()


def run(
    sources: Annotated[list[Path], tyro.conf.arg(metavar="DOWNLOAD | SCENE [SCENE ...] | SET")],
    /,
    out: Path | None = None,
    options: Annotated[Options, tyro.conf.arg(name="")] = DEFAULT_OPTIONS,
    json: bool = False,
) -> None:
    """Make sets from ScanNet or 3RScan as downloaded, or from your own saved scenes. Run it again to resume.

    Args:
        sources: The folder that a dataset was downloaded to; or saved scenes, with their corrections; or a set, to
            which --text and --render-frames then add.
        out: For a download, the folder that receives scannet-train, 3rscan-val and so on; by default, sets. For
            scenes, the set that they join.
        json: Print JSON.
    """
    sources = list(map(user_path, sources))
    if len(sources) > 1 or sources[0].is_file() or is_saved_scene(sources[0]):
        result = _add_scenes(sources, out, options)
    elif (sources[0] / "objects").is_dir():
        if out:
            raise InputError(f"{sources[0]}: is a set already, which is extended where it is; leave out --out")
        result = extend_set(sources[0], options)
    else:
        result = prepare(sources[0], out or Path("sets"), options)
    print(json_module.dumps(result.to_json()) if json else result)


def _add_scenes(paths: list[Path], folder: Path | None, options: Options) -> Preparation:
    if strays := [path for path in paths if not is_saved_scene(path)]:
        raise InputError(f"{strays[0]}: not a saved scene, which 'cross3dvg objects SCAN --save ROOM.scene' makes")
    if folder is None:
        raise InputError("name the set that the scenes join, such as --out sets/mine")
    options.refuse_download_options()
    grounder = Grounder.load(appearance=False)
    for path in paths:
        grounder.index(path).add_to_set(folder, path.stem)
    return extend_set(folder, options)
