"""The public function `reproduce`. It can be imported without PyTorch."""

from pathlib import Path

import polars as pl

from wakecast.core.errors import SettingError, require_choice, require_count
from wakecast.core.extras import require_train_extra
from wakecast.forecasters.registry import PAPERS
from wakecast.io.files.atomic import PathLike, make_folder, with_home
from wakecast.io.reading import sample_reports
from wakecast.reproduction.result import Reproduction, check_folder
from wakecast.reproduction.series_file import read_series
from wakecast.reproduction.subjects import StudyData
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks_to_score

# It takes several runs to tell a real difference from noise.
MIN_SEEDS = 2
MAX_SEEDS = 100
MAX_BATCHES = 1_000_000
MAX_WORKERS = 60


def reproduce(
    paper: str,
    reports: Reports | None = None,
    *,
    out: PathLike | None = None,
    full: bool = False,
    batches: int | None = None,
    seeds: int | None = None,
    main_only: bool = False,
    series: PathLike | pl.DataFrame | None = None,
    device: str = "auto",
    workers: int = 1,
) -> Reproduction:
    """Run a paper's experiments, judge its claims, and write a report.

    Each network trains until it converges, and each claim is judged in the paper's frame and in the ship
    frame. By default only the main experiment runs, scaled down, and takes minutes. This needs the extra
    `[train]`.

    Args:
        paper: `"tcn-abilstm"`, `"seq2seq-ca"`, `"ab-lgru"`, `"atten-lstm"` or `"dqe-stien"`.
        reports: Files, a data frame, or `Tracks`. By default, the bundled week of New York Harbor.
        out: The folder for the report; by default `reproduce-PAPER`. Finished runs are kept there, so a
            second call resumes.
        full: Run every experiment at the paper's own sizes. Without a GPU this takes hours to days.
        batches: Run every experiment, and stop a network that has not converged after this many batches.
            Claims about it are then `undertrained`.
        seeds: How often the main experiment is repeated, from 2 to 100. By default 3, or 5 with `full` or
            `batches`.
        main_only: With `full` or `batches`, still run only the main experiment.
        series: Only for `"dqe-stien"`: a CSV file, Parquet file or data frame of other time series.
        device: Where networks train, such as `"cpu"` or `"cuda"`.
        workers: How many processes train. With more than one, a script must make this call under
            `if __name__ == "__main__":`.

    Returns:
        The result. Its tables `verdicts` and `figures` hold each claim, and each figure for each seed.

    Raises:
        SettingError: An option is wrong, or PyTorch is not installed.
        InputError: The reports or the series cannot be read.
        TooLittleDataError: The reports are too few for the paper's main experiment.
        OutputError: The folder cannot be written.

    Example:
        >>> result = wakecast.reproduce("ab-lgru")  # doctest: +SKIP
        >>> result.verdicts  # doctest: +SKIP
    """
    _check_options(paper, batches=batches, seeds=seeds, workers=workers, has_series=series is not None)
    require_train_extra("reproducing a paper")
    # These import PyTorch.
    from wakecast.reproduction.budget import Budget
    from wakecast.reproduction.runner import Runner
    from wakecast.reproduction.studies import STUDIES
    from wakecast.training.network import choose_device

    choose_device(device)
    folder = with_home(default_folder(paper) if out is None else out)
    check_folder(folder, [] if series is None or isinstance(series, pl.DataFrame) else [series])
    data = StudyData(
        tracks=load_tracks_to_score(sample_reports() if reports is None else reports, Cleaning()),
        series=None if series is None else read_series(series),
        is_bundled=reports is None,
        full=full,
        quick=not full and batches is None,
    )
    budget = Budget.of(
        STUDIES[paper], full=full, batches=batches, seeds=seeds, main_only=main_only, device=device
    )
    result = Runner(budget, data, folder / "runs", workers).run_study()
    result.save(make_folder(folder))
    return result


def default_folder(paper: str) -> Path:
    return Path(f"reproduce-{paper}")


def _check_options(
    paper: str, *, batches: int | None, seeds: int | None, workers: int, has_series: bool
) -> None:
    require_choice("paper", paper, PAPERS)
    require_count("workers", workers, 1, MAX_WORKERS)
    if batches is not None:
        require_count("batches", batches, 1, MAX_BATCHES)
    if seeds is not None:
        require_count("seeds", seeds, MIN_SEEDS, MAX_SEEDS)
    if has_series and paper != "dqe-stien":
        raise SettingError("only dqe-stien has an experiment on other series")
