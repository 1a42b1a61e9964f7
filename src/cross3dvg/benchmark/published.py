"""Figures published by Miyanishi, Azuma, Kurita and Kawanabe, "Cross3DVG" (3DV 2024). None was measured here."""

from cross3dvg.benchmark.tables import Table

CITATION = 'Miyanishi, Azuma, Kurita and Kawanabe, "Cross3DVG", 3DV 2024'
SCANREFER_TO_RIOREFER, RIOREFER_TO_SCANREFER = "ScanRefer → RIORefer", "RIORefer → ScanRefer"
MLP, TRANSFORMER, DETR, CLIP = "VoteNet+MLP", "VoteNet+Trans", "DETR3D+Trans", "DETR3D+Trans+CLIP"

_MAIN_TABLE = [
    (SCANREFER_TO_RIOREFER, MLP, "31.46 / 15.56", "13.84 / 7.10", "19.69 / 9.91", "30.60 / 16.54"),
    (SCANREFER_TO_RIOREFER, TRANSFORMER, "32.98 / 17.10", "16.89 / 9.34", "22.23 / 11.92", "33.52 / 18.45"),
    (SCANREFER_TO_RIOREFER, DETR, "36.05 / 18.38", "16.91 / 9.29", "23.27 / 12.31", "34.87 / 19.41"),
    (SCANREFER_TO_RIOREFER, CLIP, "37.37 / 19.77", "18.52 / 10.15", "24.78 / 13.34", "36.56 / 20.21"),
    (RIOREFER_TO_SCANREFER, MLP, "40.23 / 22.41", "19.18 / 11.98", "27.27 / 15.99", "40.38 / 27.04"),
    (RIOREFER_TO_SCANREFER, TRANSFORMER, "45.06 / 25.30", "22.09 / 14.27", "30.92 / 18.51", "45.08 / 30.42"),
    (RIOREFER_TO_SCANREFER, DETR, "45.05 / 25.41", "22.76 / 14.36", "31.33 / 18.60", "46.64 / 31.83"),
    (RIOREFER_TO_SCANREFER, CLIP, "47.90 / 26.03", "24.25 / 15.40", "33.34 / 19.48", "48.74 / 32.69"),
]
_MLP_MAIN, _DETR_MAIN = ("19.69 / 9.91", "27.27 / 15.99"), ("23.27 / 12.31", "31.33 / 18.60")
_CLIP_MAIN = ("24.78 / 13.34", "33.34 / 19.48")
_ABLATIONS = {
    3: (
        "diagnostics",
        [
            ("OracleObjLoc", "29.87 / 28.71", "37.45 / 36.79"),
            ("OracleObjDet", "56.95 / 30.22", "78.49 / 53.81"),
            ("Random", "15.55 / 5.88", "22.90 / 10.70"),
            (CLIP, *_CLIP_MAIN),
        ],
    ),
    4: (
        "point features",
        [
            (f"{MLP}, xyz", "18.97 / 9.51", "25.80 / 14.81"),
            (f"{MLP}, colour", "18.79 / 9.64", "25.50 / 14.70"),
            (f"{MLP}, normals", *_MLP_MAIN),
            (f"{DETR}, xyz", "22.41 / 11.86", "30.17 / 17.99"),
            (f"{DETR}, colour", "22.22 / 11.58", "29.35 / 17.09"),
            (f"{DETR}, normals", *_DETR_MAIN),
            (f"{CLIP}, xyz", "24.01 / 12.70", "31.74 / 18.77"),
            (f"{CLIP}, colour", "22.12 / 11.27", "31.40 / 18.50"),
            (f"{CLIP}, normals", *_CLIP_MAIN),
        ],
    ),
    5: (
        "frames and their weighting",
        [
            ("No text weighting", "23.26 / 12.14", "31.01 / 18.50"),
            ("Weighted by the object's name", "22.74 / 11.81", "33.51 / 19.84"),
            ("1 frame", "23.47 / 12.35", "32.52 / 19.34"),
            ("5 frames", "24.38 / 12.71", "32.75 / 19.31"),
            ("10 frames", *_CLIP_MAIN),
            ("15 frames", "23.63 / 12.58", "33.18 / 19.92"),
        ],
    ),
    6: ("joint training", [("Without", "24.25 / 12.64", "32.58 / 19.05"), ("With", *_CLIP_MAIN)]),
    7: (
        "class sets",
        [
            (f"{MLP}, H", "19.84 / 10.07", "26.38 / 15.53"),
            (f"{MLP}, H+C", "19.84 / 10.06", "27.36 / 15.67"),
            (f"{MLP}, H+C+T", *_MLP_MAIN),
            (f"{DETR}, H", "23.49 / 12.58", "31.42 / 18.97"),
            (f"{DETR}, H+C", "23.57 / 12.48", "31.88 / 19.01"),
            (f"{DETR}, H+C+T", *_DETR_MAIN),
            (f"{CLIP}, H", "24.44 / 13.15", "33.18 / 20.45"),
            (f"{CLIP}, H+C", "24.01 / 12.70", "33.58 / 20.02"),
            (f"{CLIP}, H+C+T", *_CLIP_MAIN),
        ],
    ),
}
_NOTES = {
    2: "On the whole validation splits, with unique and multiple by the 198 ScanNet200 classes (H+C+T).",
    3: "The oracle rows are as printed, and look swapped: true boxes should score almost alike at both thresholds. "
    "Random is class-aware in the authors' code.",
}


def results(number: int) -> Table:
    """One of the paper's Tables 2 to 7."""
    notes = [_NOTES[number]] if number in _NOTES else []
    if number == 2:
        header = ["Direction", "Model", "Unique", "Multiple", "Overall", "In-domain"]
        return Table("Published, not measured here: Table 2, zero-shot", header, list(_MAIN_TABLE), notes, 2)
    subject, rows = _ABLATIONS[number]
    header = ["Row", SCANREFER_TO_RIOREFER, RIOREFER_TO_SCANREFER]
    return Table(f"Published, not measured here: Table {number}, {subject}", header, list(rows), notes)


def dataset_counts() -> Table:
    rows = [
        ("Descriptions", "51,583", "63,602"),
        ("Scans", "800", "1,380"),
        ("Described objects", "11,046", "31,801"),
        ("Descriptions a scan", "64.48", "46.09"),
        ("Descriptions an object", "4.67", "2.0"),
        ("Vocabulary", "4,197", "6,952"),
        ("Mean length", "20.27", "14.78"),
    ]
    return Table("Published, not measured here: the whole datasets", ["", "ScanRefer", "RIORefer"], list(rows))
