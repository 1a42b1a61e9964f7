import csv
import json

import pytest

from cross3dvg import InputError
from cross3dvg.datasets.classes import CLASS_NAMES, LABEL_TABLE_FILE, SCANNET200_IDS, class_set


def test_sizes_and_order_are_the_paper_s():
    assert [len(class_set(name)) for name in CLASS_NAMES] == [18, 64, 132, 198]
    indices = [class_set("h+c+t").index(name) for name in ("tv stand", "shelf", "cushion", "paper", "luggage", "wall")]
    assert indices == [0, 62, 63, 131, 196, 197]


@pytest.mark.parametrize(
    ("label", "of_18", "of_200"),
    [
        ("Kitchen_Cabinets", "cabinet", "kitchen cabinet"),
        ("bookshelves", "bookshelf", "bookshelf"),
        ("shower curtain", "shower curtain", "shower curtain"),
        ("couch", "sofa", "couch"),
        ("stack of chairs", "chair", "chair"),
        ("table lamp", "others", "lamp"),
        ("floor", "others", "others"),
    ],
)
def test_the_name_rule(label, of_18, of_200):
    assert (class_set("18").class_of(label), class_set("H+C+T").class_of(label)) == (of_18, of_200)


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_the_name_rule_stands_in_for_the_label_table(raw, name):
    path = raw / "scannet" / LABEL_TABLE_FILE
    counts = {row["raw_category"]: int(row["count"]) for row in csv.DictReader(path.open(), delimiter="\t")}
    rule, official = class_set(name), class_set(name, path)
    differing = sum(count for label, count in counts.items() if rule.index(label) != official.index(label))
    assert 0 < differing < 0.002 * sum(counts.values())


def test_label_ids(shared):
    assert SCANNET200_IDS.items() < json.loads((shared / "spec/scannet200.json").read_text())["label_id"].items()


def test_another_file_is_not_a_label_table(tmp_path):
    (tmp_path / "labels.tsv").write_text("name\tid\nchair\t1\n")
    with pytest.raises(InputError, match="not ScanNet's"):
        class_set("18", tmp_path / "labels.tsv")
