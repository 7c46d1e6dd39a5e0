"""The energy that each fold recorded, and a run's sum of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from keras_ad.runs.folder import FoldFolder

Source = Literal["measured", "estimated", "partly measured", "no GPU"]
COMPONENTS = ("cpu", "gpu", "ram")


class FoldEnergy(BaseModel):
    """A fold's `energy.json`: its share of each component's energy, in kWh."""

    sources: dict[str, Source]
    methods: dict[str, str]
    kwh: dict[str, float]
    """The epochs, and also building, saving and testing the network."""
    first_stage: list[dict[str, float]]
    epochs: list[dict[str, float]]


class UnknownEnergy(BaseModel):
    """Takes the place of a fold's energy."""

    unknown: str
    """Why."""


_RECORD: TypeAdapter[FoldEnergy | UnknownEnergy] = TypeAdapter(FoldEnergy | UnknownEnergy)


def read_energy(fold: FoldFolder) -> FoldEnergy | UnknownEnergy:
    try:
        return _RECORD.validate_json(fold.energy.read_bytes())
    except FileNotFoundError:
        return UnknownEnergy(unknown="none was recorded in training")
    except (OSError, ValidationError):
        return UnknownEnergy(unknown=f"{fold.energy.name} cannot be read")


def joined(
    earlier: FoldEnergy | UnknownEnergy, later: FoldEnergy | UnknownEnergy
) -> FoldEnergy | UnknownEnergy:
    """Of a fold that was killed and went on, perhaps on another machine."""
    if isinstance(earlier, UnknownEnergy):
        return earlier
    if isinstance(later, UnknownEnergy):
        return later
    sums = _sums([earlier, later], carbon_intensity=0)
    return FoldEnergy(
        sources={part: sums["sources"][part] for part in COMPONENTS},
        methods=sums["methods"],
        kwh={part: sums["kwh"][part] for part in COMPONENTS},
        first_stage=earlier.first_stage + later.first_stage,
        epochs=earlier.epochs + later.epochs,
    )


def energy_summary(folds: Mapping[int, FoldFolder], carbon_intensity: float) -> dict[str, Any]:
    """The sums over all folds; or `unknown`, with the sums over the others under `partial`."""
    metered, lacking = [], defaultdict(list)
    for number, fold in folds.items():
        if isinstance(record := read_energy(fold), FoldEnergy):
            metered.append(record)
        else:
            lacking[record.unknown].append(str(number))
    if not metered:
        return {"unknown": "; ".join(lacking)}
    sums = _sums(metered, carbon_intensity)
    reasons = [
        f"in fold{'s' * (len(numbers) > 1)} {', '.join(numbers)}, {reason}"
        for reason, numbers in lacking.items()
    ]
    return {"unknown": "; ".join(reasons), "partial": sums} if reasons else sums


def _sums(folds: Sequence[FoldEnergy], carbon_intensity: float) -> dict[str, Any]:
    kwh = {part: sum(fold.kwh[part] for fold in folds) for part in COMPONENTS}
    sources = {part: _together(fold.sources[part] for fold in folds) for part in COMPONENTS}
    total = sum(kwh.values())
    return {
        "folds": len(folds),
        "epochs": sum(len(fold.first_stage) + len(fold.epochs) for fold in folds),
        "kwh": kwh | {"total": total},
        "sources": sources | {"total": _together(sources.values())},
        "methods": {
            part: "; ".join(dict.fromkeys(fold.methods[part] for fold in folds))
            for part in COMPONENTS
        },
        "carbon_intensity": carbon_intensity,
        "co2_kg": total * carbon_intensity,
    }


def _together(sources: Iterable[str]) -> str:
    kinds = set(sources) - {"no GPU"} or {"no GPU"}
    return kinds.pop() if len(kinds) == 1 else "partly measured"
