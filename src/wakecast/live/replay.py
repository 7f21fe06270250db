"""Where the script that makes the samples finds the bundled hour."""

from wakecast.live.sources.replay import BUNDLED

__all__ = ["BUNDLED"]
