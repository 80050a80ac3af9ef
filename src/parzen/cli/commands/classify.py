"""parzen classify"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import parzen
from parzen.arrays import Array, Floats, Ints
from parzen.cli import features, values
from parzen.cli.inputs import Columns, Data, load
from parzen.cli.options import Engine, Smoothing, given, option
from parzen.cli.output import TABLES, Output
from parzen.cli.terminal import note, progress
from parzen.errors import InputError, choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from parzen.files.table import Table

MAX_CLASSES = 1000


@dataclass(frozen=True)
class Rule:
    naive: Annotated[
        bool, option("Classes", "Multiply a 1-D estimate for each column.", "--naive")
    ] = False
    priors: Annotated[
        str | None,
        option(
            "Classes",
            "equal, or one a class: cat=0.2,dog=0.8. Default: the classes' shares of the rows.",
            metavar="VALUES",
        ),
    ] = None
    k: Annotated[
        int | None,
        option("Classes", "In place of kernels, a vote of this many neighbours.", "--k", "-k"),
    ] = None
    scale: Annotated[
        str | None,
        option("Classes", "With --k, a divisor for each column, or std.", metavar="VALUES"),
    ] = None

    def classifier(self, kernels: dict[str, Any], names: list[str], classes: list[str]) -> Any:
        kernels = kernels | given(naive=self.naive, priors=self._priors(classes))
        if self.k is None:
            if self.scale:
                raise InputError("--scale goes with --k; for kernels, give --bandwidth.")
            return parzen.sklearn.DensityClassifier(**kernels)
        threads = kernels.pop("threads", None)
        if kernels:
            raise InputError(f"--k votes among neighbours, which has no --{next(iter(kernels))}.")
        scale = features.per_column({"scale": values.number_or_name(self.scale, "--scale")}, names)
        return parzen.sklearn.NeighborsClassifier(k=self.k, threads=threads, **scale)

    def _priors(self, classes: list[str]) -> Any:
        priors = values.number_or_name(self.priors, "--priors")
        if not isinstance(priors, dict):
            return priors
        named = {n if n in classes else choice("class", n, classes): p for n, p in priors.items()}
        if absent := [name for name in classes if name not in named]:
            raise InputError(f"--priors has no value for {absent[0]!r}; give one for each class.")
        return [named[name] for name in classes]


def command(
    source: Columns,
    output: Output,
    rule: Rule,
    smoothing: Smoothing,
    engine: Engine,
    label: Annotated[
        str | None,
        option(
            "Input",
            "The column of classes. Rows where it is empty are classified too. Not needed if "
            "only one column is text.",
            "--label",
            "--by",
            metavar="NAME",
        ),
    ] = None,
    at: Annotated[
        str | None, option("Input", "Classify the rows of this file instead.", metavar="FILE")
    ] = None,
) -> None:
    """Classify rows by Bayes' rule over a density for each class.

    A table keeps the rows and columns and adds the class and the probabilities; a picture shows
    the regions. Example: parzen classify iris.csv --label species -o classes.csv
    """
    from parzen.files.output import STDOUT
    from parzen.files.table import find_files

    features.require_sklearn("classify")
    if at and not output.output and not output.json:
        output = Output([STDOUT])
    with source.open() as table:
        output.check([*table.paths, *(find_files(at) if at else [])])
        label = table.find(label) if label else _only_text_column(table)
        names = features.feature_names(source, table, label)
        data = load(table, names, source.weights, source.counts, label)
        points, codes, weights, classes = _training_rows(data, label)
        model = rule.classifier(features.kernel_arguments(smoothing, engine, names), names, classes)
        if rule.k is not None and weights is not None:
            raise InputError("--k gives each row one vote, so it takes no --weights or --counts.")
        with progress("Estimating"):
            model.fit(points, codes, **given(sample_weight=weights))
            right = model.leave_one_out_proba().argmax(axis=1) == codes
        if rule.k is None:
            features.note_unused(names, model.features_)

        figures = {"columns": names, "label": label, "n": len(points), "missing": data.missing}
        figures |= {"k": rule.k} if rule.k else {"kernel": model.kernel, "naive": model.naive}
        figures["leave_one_out_accuracy"] = float(np.average(right, weights=weights))
        if at:
            with source.open(at) as other:
                figures["predicted"] = _classify(model, classes, names, other, output)
        elif output.paths(TABLES):
            _classify(model, classes, names, table, output)
    output.picture(lambda: _figure(model, points, codes, classes, names, label))

    rows = []
    for code, name in enumerate(classes):
        own = codes == code
        row: dict[str, Any] = {"class": name, "n": int(own.sum())}
        if rule.k is None:
            row |= {"prior": model.priors_[code], "bandwidth": model.bandwidths_[code]}
        recall = np.average(right[own], weights=None if weights is None else weights[own])
        rows.append(row | {"recall": float(recall)})
    features.report(output, figures, "classes", rows)


def _only_text_column(table: "Table") -> str:
    if len(texts := table.columns_of("text")) != 1:
        raise InputError(f"Name the column of classes with --label: {', '.join(table.names)}.")
    return texts[0]


def _training_rows(data: Data, label: str) -> tuple[Floats, Ints, Floats | None, list[str]]:
    """The rows that count, their classes as codes, their weights, and the classes' names."""
    assert data.labels
    points, weights = features.as_matrix(data), features.row_weights(data)
    kept = slice(None) if weights is None else weights > 0
    present, codes = np.unique(data.labels.codes[kept], return_inverse=True)
    if not 2 <= len(present) <= min(MAX_CLASSES, max(len(codes) // 2, 20)):
        raise InputError(
            f"{label!r} has {len(present):,} different value(s) in {len(codes):,} rows. Give as "
            f"--label a column of 2 to {MAX_CLASSES:,} classes, with several rows in most."
        )
    classes = [data.labels.names[code] for code in present]
    return points[kept], codes, None if weights is None else weights[kept], classes


def _classify(
    model: Any, classes: list[str], names: list[str], table: "Table", output: Output
) -> dict[str, int]:
    """Write the table's rows with their classes, and count those."""
    from parzen.cli.inputs import complete_rows

    data = complete_rows(table.read(names), names, None, None)
    if not len(data):
        raise InputError(f"Every row of {table.title} lacks a value, so none can be classified.")
    if data.missing:
        note(f"{data.missing:,} row(s) of {table.title} lack a value, and get no class.")
    with progress("Classifying"):
        shares = model.predict_proba(features.as_matrix(data))
    best = shares.argmax(axis=1)
    columns: list[tuple[str, Array]] = [("predicted", np.array(classes, object)[best])]
    columns += [(f"p_{name}", share) for name, share in zip(classes, shares.T, strict=True)]
    output.table([(name, features.beside_rows(data, c)) for name, c in columns], beside=table)
    return dict(zip(classes, np.bincount(best, minlength=len(classes)).tolist(), strict=True))


def _figure(
    model: Any, points: Floats, codes: Ints, classes: list[str], names: list[str], label: str
) -> "Figure":
    from parzen.plots.regions import regions_figure

    return regions_figure(points, codes, classes, names, label, model.predict)
