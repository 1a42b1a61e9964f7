"""The scans that an agent may reach, and their corrections. An agent gives names from this list, never paths."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import RLock

from cross3dvg.errors import InputError
from cross3dvg.grounding.scene import Scene
from cross3dvg.scans.reading import split_topic

Index = Callable[[Path, Path | None], Scene]
"""From a scan, and an earlier scene of it."""

MOST_UNDOS = 100


class Shelf:
    """Each scan is indexed when it is first asked for. With `keep`, corrected scenes are saved in that folder."""

    def __init__(self, paths: Sequence[Path], index: Index, keep: Path | None = None) -> None:
        if not paths:
            raise InputError("name at least one scan")
        for path in paths:
            if not split_topic(path)[0].exists():
                raise InputError(f"{path}: no such file or folder")
        self.paths = _named(list(dict.fromkeys(path.absolute() for path in paths)))
        self.keep, self._index = keep, index
        self._histories: dict[str, deque[Scene]] = {}
        self._locks = {name: RLock() for name in self.paths}

    def name_of(self, scan: str | None) -> str:
        """From a name, or from the end of a listed path. With one scan, none is needed."""
        if scan is not None and scan in self.paths:
            return scan
        parts = Path(scan or "").parts
        fitting = [name for name, path in self.paths.items() if path.parts[len(path.parts) - len(parts) :] == parts]
        if len(fitting) == 1:
            return fitting[0]
        raise InputError(f"give `scan`, one of: {', '.join(self.paths)}")

    def scene(self, scan: str | None) -> Scene:
        name = self.name_of(scan)
        with self._locks[name]:
            if name not in self._histories:
                kept = self._kept_path(name)
                is_earlier = kept is not None and kept.exists() and kept.resolve() != self.paths[name].resolve()
                self._histories[name] = deque([self._index(self.paths[name], kept if is_earlier else None)], MOST_UNDOS)
            return self._histories[name][-1]

    def edit(self, scan: str | None, change: Callable[[Scene], Scene]) -> Scene:
        name = self.name_of(scan)
        with self._locks[name]:
            scene = self._saved(name, change(self.scene(name)))
            self._histories[name].append(scene)
            return scene

    def undo(self, scan: str | None) -> None:
        name = self.name_of(scan)
        with self._locks[name]:
            if len(history := self._histories.get(name, deque())) < 2:
                raise InputError("there is no correction to undo")
            self._saved(name, history[-2])
            history.pop()

    def _saved(self, name: str, scene: Scene) -> Scene:
        if (path := self._kept_path(name)) is not None:
            scene.save(path)
        return scene

    def _kept_path(self, name: str) -> Path | None:
        return self.keep and self.keep / f"{name}.scene"


def _named(paths: list[Path]) -> dict[str, Path]:
    """By stem, with as many of its folders as tell it from the others."""
    words = {path: [*path.parts[1:-1], path.stem] for path in paths}
    stems = Counter(tuple(own) for own in words.values())
    for path, own in words.items():
        own[-1] = path.name if stems[tuple(own)] > 1 else path.stem
    for length in range(1, max(map(len, words.values())) + 1):
        if len(named := {"-".join(own[-length:]): path for path, own in words.items()}) == len(paths):
            return named
    raise InputError("two of the scans cannot be told apart by name; rename one")
