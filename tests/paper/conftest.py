import pytest

from cross3dvg.cli import import_weights


@pytest.fixture(scope="session")
def public_votenet(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "votenet"
    import_weights.run(raw / "votenet/xyz_height.pth", folder)
    return folder
