"""An export's model card. A run's notes, paths and tables of people stay out: they can name one."""

from collections.abc import Mapping

import jinja2

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.people.labels import label_rule
from keras_ad.cohorts.tables.cells import Quantity
from keras_ad.data.features import APOE_CODES, SEX_CODES
from keras_ad.evaluation.metrics import METRICS
from keras_ad.imaging.scans import BRIGHTEST_PERCENTILE
from keras_ad.reports import scores
from keras_ad.reports.tables import markdown_text
from keras_ad.runs.description import Description
from keras_ad.runs.finished import FinishedRun
from keras_ad.serving.export_record import Quantised
from keras_ad.serving.model import StoredModel, layout_of
from keras_ad.serving.signature import input_shapes, invented_inputs

_TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("keras_ad.serving", "."), jinja2.PackageLoader("keras_ad.reports")]
    ),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["text"] = lambda value: markdown_text(" ".join(str(value).split()))


def model_card(model: StoredModel, run: FinishedRun, quantised: Quantised | None) -> str:
    description, config, metrics = model.description, run.config, run.metrics
    labelling = description.labelling
    example = invented_inputs(description, 1)
    return _TEMPLATES.get_template("model_card.md.jinja").render(
        model=description,
        config=config,
        warnings=model.warnings,
        cohorts=config.cohorts,
        rule=label_rule(labelling, ()) if labelling.has_own_classes else config.label_rule,
        conditions=[
            str(condition) if condition.is_a_limit else f"certain values of {condition.column}"
            for condition in config.settings.people.conditions
        ],
        run_folds=len(run.folds),
        verdict=scores.verdict(metrics),
        by_fold=scores.score_table(metrics),
        pooled=scores.score_table(metrics, pooled=True),
        fold_scores=_of_one_fold(run, description),
        shapes=input_shapes(description),
        columns=_columns(description),
        layout=layout_of(description),
        brightest=BRIGHTEST_PERCENTILE,
        example={name: values.tolist() for name, values in example.items() if name != "mri"},
        quantised=quantised,
    )


def _of_one_fold(run: FinishedRun, description: Description) -> dict[str, float]:
    """Split by slice, a fold has no people of its own."""
    if len(description.folds) > 1 or run.config.settings.split.by == "slice":
        return {}
    place, ours = description.folds[0] - 1, run.metrics["model"]
    found = {title: ours[metric]["folds"][place] for metric, title in METRICS.items()}
    return {title: score for title, score in found.items() if score is not None}


def _columns(description: Description) -> list[dict[str, object]]:
    return [
        {"input": name, "place": place, "name": column, "unit": _unit(name, column, description)}
        | description.usual[column].model_dump()
        for name, columns in description.features.items()
        for place, column in enumerate(columns)
    ]


def _unit(modality: str, column: str, description: Description) -> str:
    apoe = APOE_CODES[description.encoding.apoe]
    codes: dict[str, Mapping[str, float]] = {"sex": SEX_CODES, "apoe": apoe}
    if column in codes:
        return ", ".join(f"{word} is {code:g}" for word, code in codes[column].items())
    if "=" in column:
        return "1 if so, 0 if not"
    unit = kind.unit if isinstance(kind := KINDS.get(column), Quantity) else "as in the manifest"
    is_share = modality == "volumes" and description.encoding.divide_by_icv
    return f"{unit}; its range is a share of icv" if is_share else unit
