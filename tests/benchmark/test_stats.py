import json

import pytest


def test_counts_side_by_side(make_set, cli, tmp_path):
    (tmp_path / "mine.csv").write_text("scan_id,target_id,utterance\na,1,It's red.\na,1,red\n")
    status, out, _ = cli("stats", make_set(), tmp_path / "mine.csv", "--json", "--out", tmp_path / "out")
    figures = json.loads(out)
    talk, mine, objects = *figures["descriptions"].values(), figures["sets"]["toy"]
    assert status == 0
    assert (talk["descriptions"], talk["scans"], talk["described_objects"]) == (20, 4, 20)
    assert (talk["vocabulary"], talk["mean_length"], talk["lengths"]) == (9, 3, {"2": 8, "3": 8, "5": 4})
    assert (mine["vocabulary"], mine["descriptions_an_object"]) == (4, 2)
    assert (objects["rooms"], objects["instances"]["desk"], objects["points"]["desk"]) == (3, 8, 1200)
    assert (tmp_path / "out/stats.html").read_text().count("<img") == 5
    assert "toy,desk,8,1200" in (tmp_path / "out/classes.csv").read_text()


def test_splits_of_one_dataset_add_up(make_set, cli):
    sets = make_set("train"), make_set("val", ["scene0009_00"])
    figures = json.loads(cli("stats", *sets, "--by-dataset", "--json")[1])
    assert figures["descriptions"]["scannet, talk"]["descriptions"] == 25


@pytest.mark.parametrize(("more", "message"), [(["--text", "nr3d"], "they have talk"), (["nowhere"], "no such folder")])
def test_bad_input_is_named(toy_set, cli, more, message):
    status, _, error = cli("stats", toy_set, *more)
    assert status == 2 and message in error
