"""Alzheimer's MRI papers reproduced on Keras. Each command is a function of the same name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_ad import models as models
    from keras_ad.backend import configure as configure
    from keras_ad.errors import InputError as InputError
    from keras_ad.jobs.cluster import cluster as cluster
    from keras_ad.serving.app.serve import serve as serve
    from keras_ad.serving.export import export as export
    from keras_ad.serving.predict import predict as predict
    from keras_ad.settings.study import Settings as Settings
    from keras_ad.settings.study import load_settings as load_settings
    from keras_ad.studies.audit.audit import audit as audit
    from keras_ad.studies.compare import report as report
    from keras_ad.studies.dashboard import dashboard as dashboard
    from keras_ad.studies.tune import tune as tune
    from keras_ad.workflows.demo import demo as demo
    from keras_ad.workflows.explain import explain as explain
    from keras_ad.workflows.manifest import manifest as manifest
    from keras_ad.workflows.preprocess import preprocess as preprocess
    from keras_ad.workflows.run import run as run
    from keras_ad.workflows.train import train as train

# Loaded on first use, so that importing the package loads no heavy library.
_HOMES = {
    "configure": "backend",
    "InputError": "errors",
    "Settings": "settings.study",
    "load_settings": "settings.study",
    "export": "serving.export",
    "predict": "serving.predict",
    "serve": "serving.app.serve",
    "cluster": "jobs.cluster",
    "audit": "studies.audit.audit",
    "report": "studies.compare",
    "tune": "studies.tune",
    "dashboard": "studies.dashboard",
    **{
        name: f"workflows.{name}"
        for name in ("demo", "explain", "manifest", "preprocess", "run", "train")
    },
}


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module("keras_ad.models")
    if name in _HOMES:
        return getattr(import_module(f"keras_ad.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'keras_ad' has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["models", *_HOMES]
