"""The tables that present evaluations."""

from collections.abc import Mapping, Sequence
from typing import Any

from cross3dvg.benchmark.diagnostics import ERRORS, RECALL_BOXES
from cross3dvg.benchmark.evaluation import IN_DOMAIN, ZERO_SHOT, Evaluation, best_of
from cross3dvg.benchmark.intervals import CONFIDENCE
from cross3dvg.benchmark.metrics import Figures, difference
from cross3dvg.benchmark.outcomes import THRESHOLDS
from cross3dvg.benchmark.tables import ABSENT, Cell, Table, figure
from cross3dvg.benchmark.tasks import SUBSETS, ScoringTask

DATASET_TITLES = {"scannet": "ScanNet", "3rscan": "3RScan"}
UNITS = "Cells are Acc@0.25 / Acc@0.5 in percent."
INTERVALS = f"Ranges are {CONFIDENCE}% intervals, which allow for rooms differing and for their number."
LABELS_SHOWN = 12


def describe(evaluation: Evaluation, diagnostics: bool) -> str:
    """One evaluation, for the terminal."""
    summary, task = evaluation.summary, evaluation.task
    if not task.truths:
        return (
            f"{task.name}: answered {len(task.descriptions):,} descriptions; the set has no true boxes to score them."
        )
    table = Table(f"{evaluation.name} on {task.name} ({evaluation.setting})", ["", "n", "Acc@0.25", "Acc@0.5"])
    rows = {subset: summary[subset] for subset in SUBSETS} | (summary.get("diagnostics", {}) if diagnostics else {})
    rows |= {"masks": summary["masks"]} if summary.get("masks") else {}
    for name, figures in rows.items():
        cells = [Cell(figure(figures[f"acc@{t}"]), _range(figures[f"interval@{t}"])) for t in THRESHOLDS]
        table.rows.append([name, f"{figures['n']:,}", *cells])
    table.notes = ["", *task_notes([evaluation]), INTERVALS, "", _worst_labels(summary)]
    if summary.get("masks"):
        table.notes.append(
            f"Masks compare the answer's points with the target's: mean IoU {figure(summary['masks']['miou'])}%."
        )
    if evaluation.ran_here:
        errors = ", ".join(f"{kind} {figure(summary['errors'][kind]['percent'])}%" for kind in ERRORS)
        table.notes += [
            f"Errors at IoU {THRESHOLDS[0]}: {errors}.",
            f"The first {RECALL_BOXES} boxes find {pair(summary['recall'], 'recall')}% of the objects.",
            f"Expected calibration error: {figure(summary['calibration']['ece'])} points. "
            f'Verdict "nothing": {figure(summary["verdicts"]["nothing"])}%.',
        ]
    return table.to_text()


def overview(models: Sequence[Sequence[Evaluation]], targets: Mapping[str, Sequence[Evaluation]]) -> Table:
    """Sources by targets: one row for each model, holding its evaluations."""
    table = Table("Overall accuracy", ["Model", "Trained on", "Training budget", *targets], text_columns=3)
    best = [item for column in targets.values() for item in _marked(column)]
    for evaluations in models:
        cells = {
            item.task.name: Cell(pair(item.summary["overall"]), item.setting, item in best) for item in evaluations
        }
        first = evaluations[0]
        about = [first.name, sources(first), _budget(first.model["budget"])]
        table.rows.append([*about, *(cells.get(target, ABSENT) for target in targets)])
    table.notes = [f"{UNITS} Zero-shot means that the model's record shows no training on the target's dataset."]
    if not all(evaluations[0].ran_here for evaluations in models):
        table.notes.append("What a predictions file was trained on is as its config states; nothing checks that.")
    return table


def target_table(evaluations: Sequence[Evaluation], diagnosed: Sequence[Evaluation]) -> Table:
    """All models on one task. A zero-shot row also shows its namesake that trained on the target's dataset."""
    first = evaluations[0]
    twins = {item.name: item for item in evaluations if item.setting == IN_DOMAIN}
    twin_of = {item: twins[item.name] for item in evaluations if item.setting == ZERO_SHOT and item.name in twins}
    counted = [Cell(name.capitalize(), f"{first.summary[name]['n']:,}") for name in ("unique", "multiple", "overall")]
    extras = ["In-domain"] * bool(twin_of) + ["Gain on the first row"] * (len(evaluations) > 1)
    table = Table(first.task.name, ["Model", "Setting", *counted, f"{CONFIDENCE}% interval", *extras], text_columns=2)
    for item in evaluations:
        summary = item.summary
        row: list[str | Cell] = [
            item.name,
            item.setting,
            *(pair(summary[subset]) for subset in ("unique", "multiple")),
            Cell(pair(summary["overall"]), is_best=item in _marked(evaluations)),
        ]
        row.append(_ranges(summary["overall"]))
        if twin_of:
            row.append(pair(twin_of[item].summary["overall"]) if item in twin_of else ABSENT)
        if len(evaluations) > 1:
            row.append(ABSENT if item is first else _gain(difference(item.outcomes, first.outcomes)))
        table.rows.append(row)
        for name, figures in summary.get("diagnostics", {}).items() if item in diagnosed else ():
            table.add_minor(name, "", "", "", pair(figures), _ranges(figures), *[""] * len(extras))
    table.notes = [" ".join(task_notes(evaluations))]
    return table


def subset_table(evaluations: Sequence[Evaluation]) -> Table:
    subsets = SUBSETS[3:]
    table = Table("Nr3D's subsets", ["Model", "Target", *map(str.capitalize, subsets)], text_columns=2)
    for item in evaluations:
        cells = [Cell(pair(item.summary[subset]), f"{item.summary[subset]['n']:,}") for subset in subsets]
        table.rows.append([full_name(item, evaluations), item.task.name, *cells])
    table.notes = [
        "Easy: at most two objects of the scan bear the target's name. "
        'View-dependent: the sentence has a word such as "left", "behind" or "facing".'
    ]
    return table


def label_table(evaluations: Sequence[Evaluation]) -> Table:
    """All models on one task, predictions files too, by the target's label."""
    labels = evaluations[0].summary["labels"]
    names = [full_name(item, evaluations) for item in evaluations]
    table = Table(f"By label: {evaluations[0].task.name}", ["Label", "Descriptions", *names])
    for label in list(labels)[:LABELS_SHOWN]:
        cells = [pair(item.summary["labels"][label]) for item in evaluations]
        table.rows.append([label, f"{labels[label]['n']:,}", *cells])
    table.notes = [f"The {len(table.rows)} commonest of {len(labels):,} labels; results.json has them all. {UNITS}"]
    return table


def mask_table(evaluations: Sequence[Evaluation]) -> Table:
    table = Table("Masks", ["Model", "Target", "Descriptions", "Mean IoU", "Accuracy"], text_columns=2)
    for item in evaluations:
        masks, about = item.summary["masks"], [full_name(item, evaluations), item.task.name]
        table.rows.append([*about, f"{masks['n']:,}", figure(masks["miou"]), pair(masks)])
    table.notes = [
        "The IoU is of the answer's points and the target's. A model that finds no masks gets the points in its box."
    ]
    return table


def error_table(evaluations: Sequence[Evaluation]) -> Table:
    header = ["Model", "Target", *map(str.capitalize, ERRORS), f"Recall of {RECALL_BOXES}", "ECE", '"Nothing"']
    table = Table("What to mend", header, text_columns=2)
    for item in evaluations:
        summary = item.summary
        errors = [figure(summary["errors"][kind]["percent"]) for kind in ERRORS]
        honesty = figure(summary["calibration"]["ece"]), figure(summary["verdicts"]["nothing"])
        table.rows.append(
            [full_name(item, evaluations), item.task.name, *errors, pair(summary["recall"], "recall"), *honesty]
        )
    table.notes = [
        f"Errors are percentages of all descriptions, at IoU {THRESHOLDS[0]}. Recall is the share of objects that the "
        f"first {RECALL_BOXES} boxes find, at each threshold. ECE is the expected calibration error of the top "
        'match\'s score, in points. "Nothing" is how often the model said that no object fits.'
    ]
    return table


def task_notes(evaluations: Sequence[Evaluation]) -> list[str]:
    task, summary = evaluations[0].task, evaluations[0].summary
    notes = [f"{summary['scans']:,} scans of {summary['rooms']:,} rooms. {task.rule[0].upper()}{task.rule[1:]}."]
    notes += filter(None, [own_truth_note(task)])
    notes += [f"Left out: {line}." for line in task.skipped.lines()]
    for item in evaluations:
        if unanswered := item.summary["unanswered"]:
            notes.append(f"{item.name} has no answer to {unanswered:,} descriptions, which count as wrong.")
        notes += [f"{item.name} has {line}." for line in item.unmatched.lines()]
    return notes


def own_truth_note(task: ScoringTask) -> str | None:
    if not task.model_labelled:
        return None
    return (
        f"In {task.model_labelled:,} of the {len(task.truths):,} scans of {task.prepared.name}, the true boxes are a "
        "model's own, apart from any corrections. That model is then scored on its choice of object alone, and far "
        "higher than against boxes that people drew."
    )


def sources(evaluation: Evaluation) -> str:
    return " + ".join(DATASET_TITLES.get(name, name) for name in evaluation.model["trained_on"]) or "not stated"


def full_name(evaluation: Evaluation, among: Sequence[Evaluation]) -> str:
    """The model's name, with its source where a namesake has another."""
    ambiguous = any(item.name == evaluation.name and sources(item) != sources(evaluation) for item in among)
    return f"{evaluation.name} from {sources(evaluation)}" if ambiguous else evaluation.name


def pair(figures: Figures, measure: str = "acc", sign: str = "") -> str:
    values = [figures[f"{measure}@{threshold}"] for threshold in THRESHOLDS]
    return ABSENT if None in values else " / ".join(figure(value, sign) for value in values)


def _marked(evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """The best on one task, where some other model is worse."""
    best = best_of(evaluations)
    return best if len(best) < len(evaluations) else []


def _worst_labels(summary: dict[str, Any]) -> str:
    accuracy = f"acc@{THRESHOLDS[0]}"
    lost = {
        label: row["n"] * (100 - row[accuracy]) / summary["overall"]["n"] for label, row in summary["labels"].items()
    }
    worst = [f"{label} {figure(lost[label])}" for label in sorted(lost, key=lambda label: -lost[label]) if lost[label]]
    return f"Points lost at IoU {THRESHOLDS[0]}, by label: {', '.join(worst[:5]) or 'none'}."


def _range(interval: Sequence[float] | None) -> str:
    return "" if interval is None else "{:.1f}–{:.1f}".format(*interval)


def _ranges(figures: Figures) -> str:
    ranges = [_range(figures[f"interval@{threshold}"]) for threshold in THRESHOLDS]
    return " / ".join(ranges) if all(ranges) else ABSENT


def _gain(figures: Figures) -> Cell:
    interval = figures[f"interval@{THRESHOLDS[0]}"]
    return Cell(pair(figures, sign="+"), "{:+.1f} to {:+.1f} at 0.25".format(*interval) if interval else "")


def _budget(budget: Any) -> str:
    if isinstance(budget, dict):
        return ", ".join(f"{name} {value}" for name, value in budget.items())
    return "not stated" if budget is None else str(budget)
