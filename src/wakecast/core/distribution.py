"""A forecast as a distribution over whole paths. Samples, regions and probabilities all come from it."""

from typing import Protocol

from wakecast.core.arrays import Floats, Ints


class Distribution(Protocol):
    """The paths that each of some ships may sail, in its own frame."""

    def draw(self, count: int, leads_s: Floats, seeds: Ints) -> Floats:
        """Draw equally likely paths.

        Args:
            count: How many for each case.
            leads_s: Rising times after the last report, up to the horizon.
            seeds: A number for each case. The same seed gives the same paths, whatever the leads and
                whichever other cases are drawn with it.

        Returns:
            The positions in metres, as `[case, count, lead, 2]`.
        """
        ...
