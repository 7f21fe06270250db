"""Every ship and its forecast at one moment."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from wakecast.pipeline.prediction import Prediction


@dataclass(frozen=True, eq=False)
class Snapshot:
    prediction: Prediction
    heard_s: float  # on the monotonic clock; the snapshot holds everything that had come by then
    _views: dict[object, bytes] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def view(self, render: Callable[[Prediction], bytes]) -> bytes:
        """Rendered once, however many clients ask."""
        with self._lock:
            if render not in self._views:
                self._views[render] = render(self.prediction)
            return self._views[render]
