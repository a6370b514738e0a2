"""What the dashboard's cookies and tickets stand for.

They are random, and their meaning stays in this process. So none can be forged, and none is of use anywhere else.
"""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from aiohttp import web

from trainboard.web.hosts import Place

T = TypeVar("T")

COOKIE_STEM = "trainboard-"
_MOST_FOR_ONE_USER = 500


class Sessions(Generic[T]):
    def __init__(self, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._clock = clock
        self._entries: dict[str, tuple[float, str, T]] = {}  # oldest first

    def issue(self, user: str, value: T) -> str:
        now = self._clock()
        self._entries = {key: entry for key, entry in self._entries.items() if entry[0] > now}
        # Counted by user, so that nobody can push another out.
        own = [key for key, entry in self._entries.items() if entry[1] == user]
        if len(own) >= _MOST_FOR_ONE_USER:
            del self._entries[own[0]]
        key = secrets.token_urlsafe(32)
        self._entries[key] = (now + self._seconds, user, value)
        return key

    def get(self, key: str) -> T | None:
        entry = self._entries.get(key)
        return entry[2] if entry and entry[0] > self._clock() else None

    def take(self, key: str) -> T | None:
        value = self.get(key)
        self._entries.pop(key, None)
        return value

    def offered(self, request: web.BaseRequest, place: Place, fits: Callable[[T], bool] = lambda _: True) -> T | None:
        """The session that a request's cookie names.

        Over plain HTTP, a page on a sibling host can plant a second cookie of the same name. One that means nothing
        is ignored. If both mean something, there is no telling which is the user's, and neither counts.
        """
        keys = {value for name, value in cookie_pairs(request.headers.getall("Cookie", ())) if name == cookie(place)}
        found = [value for key in keys if (value := self.get(key)) is not None and fits(value)]
        return found[0] if len(found) == 1 else None


def cookie(place: Place) -> str:
    """Browsers let no other host set a `__Host-` cookie. They ignore ports, so dashboards on two need two names."""
    return ("__Host-" if place.secure else "") + f"{COOKIE_STEM}session{place.port.replace(':', '-')}"


def set_cookie(response: web.StreamResponse, place: Place, key: str) -> None:
    """An empty key removes it."""
    # Lax, because the dashboard and a viewer's host may be different sites, and each redirects to the other.
    response.set_cookie(
        cookie(place), key, httponly=True, secure=place.secure, samesite="Lax", max_age=None if key else 0
    )


def cookie_pairs(headers: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Unlike a cookie jar, this keeps every cookie of a repeated name, and each value as it was sent."""
    for header in headers:
        for pair in header.split(";"):
            name, _, value = pair.partition("=")
            yield name.strip(), value.strip()
