"""From a paper's name to its report."""

from __future__ import annotations

import importlib
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.errors import SettingError, TooLittleDataError, require_choice, spell_counts
from wakecast.core.schema import numbers
from wakecast.forecasters.registry import PAPERS
from wakecast.io.files.atomic import PathLike, make_folder
from wakecast.io.reading import sample_reports
from wakecast.reproduction.declarations import Study
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.result import Reproduction, check_folder
from wakecast.reproduction.runner import Runner
from wakecast.reproduction.series import read_series
from wakecast.reproduction.subjects import Material
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks_to_score
from wakecast.tracks.tracks import Tracks
from wakecast.training.loop import choose_device

_SHARE_WORTH_SAYING = 0.005
MAX_SEEDS = 100


def default_folder(paper: str) -> Path:
    return Path(f"reproduce-{paper}")


def study_of(paper: str) -> Study:
    require_choice("paper", paper, PAPERS)
    return importlib.import_module(f"wakecast.reproduction.studies.{paper.replace('-', '_')}").STUDY


def reproduce(
    paper: str,
    reports: Reports | None = None,
    *,
    out: PathLike | None = None,
    full: bool = False,
    batches: int | None = None,
    seeds: int | None = None,
    series: PathLike | pl.DataFrame | None = None,
    device: str = "auto",
) -> Reproduction:
    """Run a paper's experiments on the reports, or the bundled week, and write a report in `out`.

    The default is scaled down to take minutes. `batches` sets how long each network trains, and `full`
    gives the paper's own sizes and budget. Finished runs are kept in `out`, so a second call resumes.
    `series` is the table for DQE-STIEN's experiment on other fields.
    """
    study = study_of(paper)
    if full and batches is not None:
        raise SettingError("full gives the paper's own budget, so it cannot be combined with batches")
    if batches is not None and batches < 1:
        raise SettingError(f"batches must be at least 1, not {batches}")
    if seeds is not None and not 2 <= seeds <= MAX_SEEDS:
        raise SettingError(
            f"seeds must be from 2 to {MAX_SEEDS}, not {seeds}: one cannot tell a claim from noise"
        )
    if series is not None and paper != "dqe-stien":
        raise SettingError("only dqe-stien has an experiment on other series")
    choose_device(device)
    folder = Path(default_folder(paper) if out is None else out).expanduser()
    check_folder(folder, [] if series is None or isinstance(series, pl.DataFrame) else [series])
    material = Material(
        load_tracks_to_score(sample_reports() if reports is None else reports, Cleaning()),
        None if series is None else read_series(series),
        full,
        quick=not (full or batches),
    )
    budget = None if full else batches or study.batches
    runner = Runner(
        study, material, folder / "runs", budget, seeds or (study.full_seeds if full else 3), device
    )

    findings: list[Finding] = []
    subjects = []
    for experiment in study.experiments:
        finding, notes = runner.run(experiment)
        if not findings and not finding.labels:
            raise TooLittleDataError(f"cannot reproduce {paper} on these reports: {finding.problems[0]}")
        findings.append(finding)
        subjects += notes
    source = ["the bundled week of New York Harbor, not the paper's own data"] * (reports is None)
    data = [*source, *_describe(material.tracks), *dict.fromkeys(subjects)]
    result = Reproduction.of(
        study,
        findings,
        {
            "Data": data,
            "Scaled down": runner.scaled_down() + _still_learning(findings[0]) * (not full),
            "Protocol": list(study.notes),
        },
    )
    result.save(make_folder(folder))
    return result


def _still_learning(finding: Finding) -> list[str]:
    """A network that is cut short is judged on how fast it learns, which readers should know."""
    curves = [
        np.array(answer.curve)[:, -1]
        for seeds in finding.answers.values()
        for answer in seeds
        if answer.curve
    ]
    late = sum(curve.argmin() >= 0.8 * len(curve) for curve in curves)
    return [f"{late} of {len(curves)} runs of the first experiment were still improving in their last fifth"]


def _describe(tracks: Tracks) -> list[str]:
    """Which features had to be derived or are missing, and how often ships report."""
    gap_s = tracks.reports.select(pl.col("time").diff().over("track").dt.total_seconds().median()).item()
    lines = [f"{len(tracks):,} reports, typically {gap_s or 0:.0f} s apart"]
    lacking = {
        "sog is derived from positions": tracks.derived_sog,
        "cog is derived from positions": tracks.derived_cog,
        "heading is missing": np.isnan(numbers(tracks.reports, "heading")),
    }
    for fact, rows in lacking.items():
        if rows.mean() >= _SHARE_WORTH_SAYING:
            lines.append(f"{fact} in {rows.mean():.0%} of them")
    if tracks.dropped:
        lines.append(f"dropped: {spell_counts(tracks.dropped)}")
    return lines
