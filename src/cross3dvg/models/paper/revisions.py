"""The exact revision of whatever the paper's models download, so that a run means the same everywhere."""

import re
from pathlib import Path

from cross3dvg.errors import InputError
from cross3dvg.hub import HubFile
from cross3dvg.models import siglip

PINNED = {
    "openai/clip-vit-base-patch32": "3d74acf9a28c67741b2f4f2ea7635f0aaf6f0268",
    siglip.SIGLIP: siglip.REVISION,
    "stanfordnlp/glove": "1db2080b2d94def6e5b0386a523102f9d8849e9d",
}
_COMMIT = re.compile(r"[0-9a-f]{40}")


def pinned_file(source: str, name: str) -> HubFile:
    """A file of OWNER/REPOSITORY or OWNER/REPOSITORY@REVISION, at a commit."""
    repository, _, revision = source.partition("@")
    revision = revision or PINNED.get(repository, "main")
    return HubFile(repository, name, revision if _COMMIT.fullmatch(revision) else _commit(repository, name, revision))


def _commit(repository: str, name: str, revision: str) -> str:
    """Where a branch or tag stood when this machine last fetched it, or else where it stands now."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
            return Path(cached).parts[-1 - len(Path(name).parts)]
        return str(get_hf_file_metadata(hf_hub_url(repository, name, revision=revision)).commit_hash)
    except Exception as error:  # The hub's failures share no narrower base class.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{repository}: neither a folder here nor a model that the hub gives ({cause})") from error
