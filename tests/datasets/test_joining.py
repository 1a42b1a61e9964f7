import numpy as np

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.objects.tables import STRUCTURE


def test_a_corrected_scene_joins_a_set(grounder, generated_set, tmp_path, cli):
    scene = grounder.index(PreparedSet(generated_set).scan("room-0"), align=False)
    kept, removed = [item for item in scene.objects if item.label not in STRUCTURE][:2]
    scene.rename(kept.id, "Dad's seat").remove(removed.id).save(tmp_path / "den.scene")
    (tmp_path / "mine.csv").write_text(f"scan_id,target_id,utterance\nden,{kept.id},his seat\nden,{removed.id},that\n")
    for _ in range(2):
        status, out, _ = cli(
            "prepare", tmp_path / "den.scene", "--out", tmp_path / "set", "--text", tmp_path / "mine.csv"
        )
        assert (status, "1 scans, 0 frames, 1 mine descriptions" in out) == (0, True)
    prepared = PreparedSet(tmp_path / "set")
    table, object_ids = prepared.table("den"), prepared.labelled_scan("den")[1]
    assert (table.labels[table.ids.index(kept.id)], removed.id in table.ids) == ("Dad's seat", False)
    assert np.isin(np.flatnonzero(object_ids == kept.id), kept.indices).all()
    assert (object_ids == kept.id).sum() > len(kept.indices) / 2
    assert "not a saved scene" in cli("prepare", prepared.scan_path("den"), "--out", tmp_path / "set")[2]
