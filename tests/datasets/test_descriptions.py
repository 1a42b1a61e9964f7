import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cross3dvg import InputError
from cross3dvg.datasets.descriptions import Description, read_descriptions, tokenize, write_descriptions

TABLE = 'scan_id,target_id,instance_type,utterance\nscene0001_00,4,trash can,"The bin, by the café"\nscene0001_00,4,trash can,A bin\n'  # noqa: E501
EXPECTED = [
    Description("scene0001_00", 4, "0", "trash_can", "The bin, by the café"),
    Description("scene0001_00", 4, "1", "trash_can", "A bin"),
]
RECORDS = [{"scene_id": d.scan_id, "object_id": 4, "object_name": "trash can", "description": d.text} for d in EXPECTED]


def separated(separator):
    return TABLE.replace(",", separator).replace(f"bin{separator} by", "bin, by")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", TABLE),
        ("EXCEL.CSV", "\ufeffsep=;\r\n" + separated(";").replace("\n", "\r\n")),
        ("tabs.tsv", separated("\t")),
        ("spaces.csv", separated(", ")),
        ("old-mac.csv", TABLE.replace("\n", "\r")),
        ("titled.csv", "My study, 2025\n\n" + TABLE.replace("\n", "\n,,,\n") + "\n\n"),
        ("headings.csv", TABLE.replace("scan_id,target_id", "Scan ID,targetId").replace(",4,", ",4.0,")),
        ("records.json", "\ufeff" + json.dumps(RECORDS, ensure_ascii=False)),
        ("records.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_files_as_users_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_descriptions(tmp_path / name) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", TABLE.replace('"', "").encode(), "line 2: it has more cells"),
        ("a.csv", TABLE.replace('café"', "café").encode(), "quote"),
        ("a.csv", TABLE.replace(",4,", ",four,").encode(), "line 2: the object id must be a whole number"),
        ("a.csv", TABLE.replace("utterance", "said").encode(), "no header with the columns"),
        ("a.csv", TABLE.encode("cp1252"), "not UTF-8"),
        ("a.json", b"[]", "holds no descriptions"),
        ("a.json", json.dumps([RECORDS[0], {"scene_id": "a"}]).encode(), 'record 2: it has no "object_id"'),
        ("a.json", json.dumps([RECORDS[0] | {"scene_id": "../a"}]).encode(), "not a scan id"),
        ("a.json", json.dumps([RECORDS[0] | {"viewpoint": {"position": [1, 2]}}]).encode(), '"viewpoint" must be'),
    ],
)
def test_faults_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_descriptions(tmp_path / name)


@given(st.text().map(str.strip), st.none() | st.integers(1, 9), st.booleans())
def test_writing_and_reading_loses_nothing(tmp_path_factory, text, namesakes, names_target):
    path = tmp_path_factory.getbasetemp() / "round-trip.json"
    item = Description("a", 1, "x", "tv", text, ("a", "'s"), ((1.0, 2.0, 3.0), None), namesakes, names_target)
    write_descriptions(path, [item])
    assert read_descriptions(path) == [item]


def test_tokens_are_scanrefer_s():
    assert " ".join(tokenize("It’s an L-shaped desk.It isn't red")) == "it 's an l-shaped desk . it is n't red"


def test_the_official_files(raw):
    scanrefer = read_descriptions(raw / "language/ScanRefer_filtered_train.json")
    assert sum(tokenize(item.text) == item.given_tokens for item in scanrefer) >= 295
    for name in ("nr3d", "sr3d"):
        rows = read_descriptions(raw / f"language/{name}.csv")
        assert len({row.key for row in rows}) == 300
        assert all(row.namesakes >= 2 and row.given_tokens for row in rows)
