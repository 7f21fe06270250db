"""The optional parts of the install."""

import importlib.util

from wakecast.core.errors import SettingError

_TRAIN_PACKAGES = {"torch": "PyTorch", "optuna": "Optuna"}

INSTALL_TRAIN = 'install wakecast with its extra [train], as in: pip install ".[train]"'


def is_installed(package: str) -> bool:
    try:
        return importlib.util.find_spec(package) is not None
    except ImportError:
        return False


def require_train_extra(job: str, package: str = "torch") -> None:
    """Refuse a job that needs PyTorch or Optuna, if that is missing."""
    if not is_installed(package):
        raise SettingError(f"{job} needs {_TRAIN_PACKAGES[package]}: {INSTALL_TRAIN}")
