"""The posts that wait for one sink, oldest first."""

import threading
from collections import deque
from typing import NamedTuple

from pydantic_core import to_json

from wakecast.alerts.book import Alert

MAX_POSTS = 10_000


class Post(NamedTuple):
    id: int
    body: bytes


class Outbox:
    def __init__(self, waiting: list[Post], replay: bool = False) -> None:
        self.dropped = 0
        self._replay = replay
        self._waiting = deque(waiting)
        self._last_id = waiting[-1].id if waiting else 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, event: str, alert: Alert) -> None:
        """When it is full the oldest post goes, since the newest say how things stand."""
        body = to_json({"event": event, "replay": self._replay, "alert": alert.record()})
        with self._lock:
            self._last_id += 1
            self._waiting.append(Post(self._last_id, body))
            if len(self._waiting) > MAX_POSTS:
                self._waiting.popleft()
                self.dropped += 1

    def first(self) -> Post | None:
        with self._lock:
            return self._waiting[0] if self._waiting else None

    def remove(self, post: Post) -> None:
        with self._lock:
            if self._waiting and self._waiting[0] == post:
                self._waiting.popleft()

    def ids(self) -> range:
        """Of the posts that wait."""
        with self._lock:
            return range(self._last_id + 1 - len(self._waiting), self._last_id + 1)

    def since(self, post_id: int) -> list[Post]:
        """Those that wait, from this one on."""
        with self._lock:
            return [post for post in self._waiting if post.id >= post_id]
