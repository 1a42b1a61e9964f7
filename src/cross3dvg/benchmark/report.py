"""A report: one self-contained HTML page, with Markdown, CSV, JSON and each description's log beside it."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cross3dvg.benchmark import plots, provenance, published, result_tables
from cross3dvg.benchmark.config import GALLERY_PICTURES
from cross3dvg.benchmark.evaluation import Evaluation, best_of
from cross3dvg.benchmark.gallery import make_galleries
from cross3dvg.benchmark.outcomes import THRESHOLDS
from cross3dvg.benchmark.pages import write_markdown, write_page
from cross3dvg.benchmark.tables import Table, write_csv
from cross3dvg.benchmark.tasks import SUBSETS
from cross3dvg.files import write_json

REPORT_FORMAT = 2

log = logging.getLogger(__name__)


@dataclass
class Report:
    title: str
    models: Sequence[Sequence[Evaluation]]
    """For each model, its evaluation on each target."""
    diagnosed: Sequence[Evaluation] = ()
    """Those whose Random and Oracle rows are shown."""
    notes: Sequence[str] = ()
    published: Sequence[int] = (2,)
    pictures: int = GALLERY_PICTURES

    @classmethod
    def of_one(cls, evaluation: Evaluation, diagnostics: bool) -> "Report":
        return cls(f"{evaluation.name} on {evaluation.task.name}", [[evaluation]], [evaluation] * diagnostics)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [evaluation for row in self.models for evaluation in row]

    def to_json(self) -> dict[str, Any]:
        results = [
            {"model": item.name, "target": item.task.name, "log": self._log_names[item]} | item.summary
            for item in self.evaluations
        ]
        return {"format": REPORT_FORMAT, "title": self.title, "notes": list(self.notes), "results": results}

    def to_text(self) -> str:
        return "\n\n".join([*(table.to_text() for table in self._measured_tables()), "\n".join(self.notes)]).rstrip()

    def write(self, folder: Path) -> None:
        for evaluation, name in self._log_names.items():
            evaluation.write_log(folder / name)
        write_json(folder / "results.json", self.to_json(), indent=1)
        write_csv(folder / "results.csv", self._csv_rows())
        paper = [published.results(number) for number in self.published]
        write_markdown(folder / "report.md", self.title, self.notes, [*self._measured_tables(), *paper])
        write_page(folder / "report.html", "benchmark.html", title=self.title, paper=paper, **self._page_parts())
        log.info("Wrote %s, with Markdown, CSV and JSON beside it", folder / "report.html")

    @cached_property
    def _by_target(self) -> dict[str, list[Evaluation]]:
        names = dict.fromkeys(item.task.name for item in self.evaluations)
        return {name: [item for item in self.evaluations if item.task.name == name] for name in names}

    @cached_property
    def _ran_here(self) -> list[Evaluation]:
        return [item for item in self.evaluations if item.ran_here]

    @cached_property
    def _log_names(self) -> dict[Evaluation, str]:
        words = {item: re.findall(r"[a-z0-9]+", f"{item.name} {item.task.name}".lower()) for item in self.evaluations}
        return {item: f"logs/{number:02}-{'-'.join(words[item])[:100]}.jsonl" for number, item in enumerate(words, 1)}

    @cached_property
    def _overview(self) -> Table:
        return result_tables.overview(self.models, self._by_target)

    @cached_property
    def _target_tables(self) -> list[Table]:
        return [result_tables.target_table(column, self.diagnosed) for column in self._by_target.values()]

    @cached_property
    def _label_tables(self) -> list[Table]:
        return list(map(result_tables.label_table, self._by_target.values()))

    @cached_property
    def _mask_tables(self) -> list[Table]:
        with_masks = [item for item in self._ran_here if item.summary["masks"]]
        return [result_tables.mask_table(with_masks)] if with_masks else []

    def _measured_tables(self) -> list[Table]:
        errors = [result_tables.error_table(self._ran_here)] if self._ran_here else []
        return [self._overview, *self._target_tables, *self._mask_tables, *self._label_tables, *errors]

    def _page_parts(self) -> dict[str, Any]:
        columns, ran = list(self._by_target.values()), self._ran_here
        best = [best_of(column)[0] for column in columns]
        own_truths = dict.fromkeys(filter(None, (result_tables.own_truth_note(item.task) for item in best)))
        return {
            "notes": [*own_truths, *self.notes],
            "headline": [
                (result_tables.full_name(item, column), item, len(column))
                for item, column in zip(best, columns, strict=True)
            ],
            "overview": self._overview,
            "targets": self._target_tables,
            "masks": self._mask_tables,
            "labels": self._label_tables,
            "subsets": result_tables.subset_table(self.evaluations),
            "errors": result_tables.error_table(ran) if ran else None,
            "ran_here": [(result_tables.full_name(item, ran), item) for item in ran],
            "diagnosed": bool(self.diagnosed),
            "accuracy_plot": plots.accuracy(columns, self.diagnosed),
            "overlap_plot": plots.overlap_curves(columns),
            "error_plot": plots.error_bars(ran) if ran else None,
            "calibration_plot": plots.reliability(columns) if ran else None,
            "galleries": make_galleries(self.models, best, self.pictures),
            "evaluations": self.evaluations,
            "software": provenance.software(),
        }

    def _csv_rows(self) -> Iterator[dict[str, Any]]:
        for item in self.evaluations:
            about = {"model": item.name, "trained_on": "+".join(item.model["trained_on"]), "target": item.task.name}
            rows = {subset: item.summary[subset] for subset in SUBSETS} | item.summary.get("diagnostics", {})
            rows |= {"masks": item.summary["masks"]} if item.summary.get("masks") else {}
            rows |= {f"label: {label}": figures for label, figures in item.summary["labels"].items()}
            for name, figures in rows.items():
                row = about | {"setting": item.setting, "row": name, "n": figures["n"]}
                for threshold in THRESHOLDS:
                    low, high = figures[f"interval@{threshold}"] or (None, None)
                    row |= {f"acc@{threshold}": figures[f"acc@{threshold}"]}
                    row |= {f"low@{threshold}": low, f"high@{threshold}": high}
                yield row
