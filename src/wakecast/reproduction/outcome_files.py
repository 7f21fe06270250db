"""Keeps the outcome of each finished job on disk, so that a study can resume."""

import dataclasses
from importlib.metadata import version
from pathlib import Path

import numpy as np

from wakecast.forecasters import registry
from wakecast.io.files.atomic import make_folder
from wakecast.io.files.tensor_file import TensorFormat, digest
from wakecast.reproduction.metrics import Outcome
from wakecast.reproduction.subjects import HeldOutCases, Job, Subject

_FORMAT = TensorFormat("result", version=2)
_NAME_LENGTH = 24


def file_name(subject: Subject, job: Job, cases: HeldOutCases) -> str:
    """A digest of everything that decides the outcome. Arms that train the same model share a file.

    The limit of epochs is left out, since it makes no difference to a run that converges. So is the device.
    """
    settings = dataclasses.asdict(registry.settings_of(job.model, job.settings))
    if not job.is_trial:
        settings.pop("max_epochs", None)
    identity = (
        version("wakecast"),
        _FORMAT.version,
        subject.identity,
        registry.kind_of(job.model).__name__,
        settings,
        job.timing,
        dataclasses.replace(job.run, device="auto"),
        job.interpolation,
    )
    return digest(repr(identity), {"rows": cases.rows})[:_NAME_LENGTH] + ".result"


def is_done(job: Job, path: Path) -> bool:
    """An undertrained run is done again only if the job allows it more epochs."""
    if not path.exists():
        return False
    outcome = load_outcome(path)
    return outcome.converged is not False or outcome.max_epochs >= job.settings["max_epochs"]


def save_outcome(outcome: Outcome, path: Path) -> None:
    header = {}
    arrays = {}
    for name, value in vars(outcome).items():
        if isinstance(value, np.ndarray):
            arrays[name] = value
        elif value is not None:
            header[name] = value
    make_folder(path.parent)
    _FORMAT.write(path, header, arrays)


def load_outcome(path: Path) -> Outcome:
    header, arrays = _FORMAT.read(path)
    del header["version"]
    header.update(arrays)
    return Outcome(**header)
