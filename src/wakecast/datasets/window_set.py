"""One part of the windows, as a dataset, with the way back from a network's output."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Arrays, Floats, Ints, length
from wakecast.core.errors import SettingError
from wakecast.core.history import Examples
from wakecast.core.schema import time_column

if TYPE_CHECKING:
    from wakecast.datasets.framing import Framing


class WindowSet:
    """The training, validation or test windows of `wakecast.windows`. Give it to a PyTorch `DataLoader`.

    Each item is a dictionary. `past` is `[window, inputs]`, oldest first. `truth` is `[steps, outputs]`, and
    `known` is 0 where that is not on record. `case` is the item's number. In the ship frame, `cells` is the
    input of `Windows.place_layer`. With neighbours, there are `neighbours`, as `[ship, step, inputs]`, and
    `present`, as `[ship]`.

    Attributes:
        cases: One row per window: `case, mmsi, issued, voyage`. Windows of one voyage are not independent.
        examples: The same windows before any scaling, in metres and as AIS fixes.

    Example:
        >>> test = wakecast.windows(wakecast.sample_reports(), horizon="10m", max_windows=500).test
        >>> test[0]["past"].shape
        (30, 9)
    """

    def __init__(self, examples: Examples, mmsi: pl.Series, framing: Framing) -> None:
        self.examples = examples
        self.cases = pl.DataFrame(
            {
                "case": np.arange(len(examples)),
                "mmsi": mmsi,
                "issued": time_column(examples.history.issued_s),
                "voyage": examples.voyage,
            }
        )
        self._framing = framing
        self._arrays = framing.encode(examples)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, case: int) -> Arrays:
        item = {name: part[case].astype(np.float32) for name, part in self._arrays.items()}
        return item | {"case": np.asarray(range(len(self))[case])}

    def __repr__(self) -> str:
        return f"WindowSet({len(self)} windows of {self.cases['voyage'].n_unique()} voyages)"

    def path_m(self, output: Any, case: Any = None) -> Floats:
        """Turn a network's output into paths, in metres ahead and to starboard of each last report.

        Args:
            output: A tensor or array `[batch, steps, outputs]`, in the terms of `truth`, on any device.
            case: The batch's `case`. By default the output is for every window, in order.

        Returns:
            The paths as `[batch, step, 2]`, at every step of the horizon.

        Raises:
            SettingError: The output has another shape, or there is no such case.
        """
        return self._framing.path_m(self.examples[self._rows(case)].history, output)

    def errors_m(self, output: Any, case: Any = None) -> Floats:
        """Measure how far a network's output is from where the ships went.

        Args:
            output: As for `path_m`.
            case: As for `path_m`.

        Returns:
            Metres, as `[batch, step]`. They are NaN where the truth is not known, which is nowhere in the
                test set. Their mean is the ADE, and that of the last step is the FDE.

        Raises:
            SettingError: The output has another shape, or there is no such case.
        """
        return length(self.path_m(output, case) - self.examples.truth_m[self._rows(case)])

    def positions(self, output: Any, case: Any = None) -> pl.DataFrame:
        """Turn a network's output into positions.

        Args:
            output: As for `path_m`.
            case: As for `path_m`.

        Returns:
            One row per window and step: `case, mmsi, issued, time, lat, lon, error_m`.

        Raises:
            SettingError: The output has another shape, or there is no such case.
        """
        rows = self._rows(case)
        examples = self.examples[rows]
        history = examples.history
        path_m = self.path_m(output, case)
        lat, lon = history.frames.locate(path_m)
        leads_s = history.timing.leads_s
        table = self.cases.drop("voyage")[np.repeat(rows, len(leads_s))]
        return table.with_columns(
            time=time_column((history.issued_s[:, None] + leads_s).ravel()),
            lat=lat.ravel(),
            lon=lon.ravel(),
            error_m=pl.Series(length(path_m - examples.truth_m).ravel(), nan_to_null=True),
        )

    def _rows(self, case: Any) -> Ints:
        if case is None:
            return np.arange(len(self))
        rows = self._framing.to_array(case).astype(np.int64).ravel()
        if ((rows < 0) | (rows >= len(self))).any():
            raise SettingError(f"case must be from 0 to {len(self) - 1}: is the batch from another set?")
        return rows
