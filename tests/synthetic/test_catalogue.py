import numpy as np
import pytest
from furniture_library import write_libraries

from cross3dvg import InputError
from cross3dvg.synthetic.furniture.catalogue import read_catalogue
from cross3dvg.synthetic.furniture.catalogue_labels import label_of
from cross3dvg.synthetic.furniture.workshop import Workshop


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder = write_libraries(tmp_path_factory.mktemp("furniture"))
    return read_catalogue(folder, folder / "points.npz")


def test_models_stand_at_their_true_sizes_with_their_fronts_at_zero(catalogue):
    assert catalogue.keys() == {"chair", "cabinet", "vase"}
    (chair,) = catalogue["chair"]
    assert chair.max(0) == pytest.approx([0.5, 0.5, 0.9], abs=0.015)
    assert chair[chair[:, 2] > 0.5, 1].min() > 0.44


def test_what_no_scanner_could_see_is_left_out(catalogue):
    (cupboard,) = catalogue["cabinet"]
    assert np.minimum(cupboard, [0.8, 0.4, 1.2] - cupboard).min(1).max() < 0.02


def test_a_model_is_fitted_only_to_a_like_size(catalogue):
    workshop, rng = Workshop({"vase": catalogue["vase"] * 1000}), np.random.default_rng(0)
    assert np.ptp(workshop.make("vase", np.array([0.2, 0.1, 0.4]), np.pi / 2, rng), axis=0) == pytest.approx(
        [0.1, 0.2, 0.4], abs=0.02
    )
    assert workshop.make("vase", np.array([2, 1, 0.1]), 0, rng) is None


def test_a_missing_library_is_named(tmp_path):
    with pytest.raises(InputError, match=r"BlendSwap-CC-0\.sh3f.*sweethome3d-furniture"):
        read_catalogue(tmp_path, tmp_path / "points.npz")


@pytest.mark.parametrize(
    ("name", "label"),
    [("Desk lamp", "lamp"), ("Bedside table", "nightstand"), ("Island bath", "bathtub"), ("Fork", None)],
)
def test_the_whole_name_decides_the_label(name, label):
    assert label_of(name, "Miscellaneous") == label
