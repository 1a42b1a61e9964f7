"""Fixtures that all tests share."""

import os
import string
import subprocess
import sys
from pathlib import Path

import pytest
import shape_checks
from hypothesis import settings

# One thread, as torchrun gives its processes: sums then round alike, and no thread spins while the machine is busy.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

shape_checks.install()

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error::shape_checks.UntrueShape")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real scans in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def raw(shared):
    """Real files in their original formats."""
    return shared / "data/raw"


@pytest.fixture(scope="session")
def dev_set(shared, tmp_path_factory):
    """The scannet-dev set, unpacked."""
    folder = tmp_path_factory.mktemp("sets")
    subprocess.run([sys.executable, shared / "data/unpack.py", folder, "scannet-dev"], check=True, capture_output=True)
    return folder / "scannet-dev"


@pytest.fixture(scope="session")
def generated_set(tmp_path_factory):
    """The folder of a set of four labelled, coloured rooms, room-0 to room-3, with the descriptions "described".

    All tests share it, so copy it before you change it.
    """
    from generated_rooms import write_set

    return write_set(tmp_path_factory.mktemp("sets") / "generated")


@pytest.fixture(scope="session")
def grounder():
    from cross3dvg import Grounder

    return Grounder.load(appearance=False)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; returns (exit status, standard output, standard error)."""
    from cross3dvg.cli import main

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    """The folder of a CLIP with random weights."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("clip")
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.CLIPConfig(
        text_config=tower | {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53},
        vision_config=tower | {"image_size": 32, "patch_size": 16},
        projection_dim=12,
    )
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    transformers.CLIPProcessor(images, transformers.CLIPTokenizer(vocabulary, [])).save_pretrained(folder)
    return folder
