import pytest
from furniture_library import write_libraries


@pytest.fixture(scope="session")
def furniture(tmp_path_factory):
    return write_libraries(tmp_path_factory.mktemp("furniture"))
