"""Which headers pass between a browser and a viewer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from multidict import CIMultiDict, MultiMapping

from trainboard.web.access.sessions import COOKIE_STEM, cookie_pairs
from trainboard.web.hosts import Place

_HOP_BY_HOP = ("connection", "keep-alive", "proxy-", "te", "trailer", "transfer-encoding", "upgrade", "expect")
# What the proxies in front of a dashboard add about the user. An entry that ends in a dash is a prefix.
_ABOUT_THE_USER = (
    *("authorization", "cookie", "forwarded", "x-forwarded-", "x-real-ip", "x-original-", "x-envoy-"),
    *("kubeflow-", "impersonate-", "x-remote-", "x-auth-", "x-access-token", "x-id-token", "x-userinfo"),
    *("x-goog-", "x-amzn-", "x-ms-", "cf-access-", "x-pomerium-", "x-authentik-", "x-jwt-"),
)
# These would reach beyond the viewer's own host, or open it to other pages.
_BEYOND_THE_HOST = ("clear-site-data", "strict-transport-security", "alt-svc", "access-control-", "x-accel-")
_ISOLATION = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Origin-Agent-Cluster": "?1",  # no document.domain
}
_MOST_COOKIES = 50


class CookieFilter:
    """Gives a viewer back only the cookies that it has set itself, with the values that it gave them.

    A browser also sends what was set for a parent domain, such as a single sign-on's session, and does not say which
    is which.
    """

    def __init__(self) -> None:
        self._given: dict[int, None] = {}  # oldest first

    def outward(self, set_cookie: str) -> str | None:
        """The header, confined to the viewer's host. None if it would replace the gateway's own cookie."""
        pair, *attributes = set_cookie.split(";")
        name, value = next(cookie_pairs([pair]))
        if not name or "=" not in pair or name.removeprefix("__Host-").startswith(COOKIE_STEM):
            return None
        self._given.pop(hash((name, value)), None)
        self._given[hash((name, value))] = None
        if len(self._given) > _MOST_COOKIES:
            del self._given[next(iter(self._given))]
        return ";".join([pair, *(each for each in attributes if each.partition("=")[0].strip().lower() != "domain")])

    def inward(self, headers: list[str]) -> str:
        return "; ".join("=".join(pair) for pair in cookie_pairs(headers) if hash(pair) in self._given)


def to_viewer(
    headers: MultiMapping[str], sender: str, place: Place, cookies: CookieFilter, login: Mapping[str, str]
) -> CIMultiDict[str]:
    passed = CIMultiDict(_without(headers, *_ABOUT_THE_USER, "sec-websocket-"))
    if cookie := cookies.inward(headers.getall("Cookie", [])):
        passed["Cookie"] = cookie
    # The browser's own, so that the program's redirects and its checks of Origin come out right.
    passed["Host"] = passed["X-Forwarded-Host"] = place.name + place.port
    passed["X-Forwarded-Proto"] = place.scheme
    passed["X-Forwarded-For"] = sender  # some programs believe the others only beside this one
    passed.update(login)
    return passed


def to_browser(headers: MultiMapping[str], cookies: CookieFilter) -> CIMultiDict[str]:
    passed = CIMultiDict(_without(headers, *_BEYOND_THE_HOST, "set-cookie"))
    passed.extend(("Set-Cookie", kept) for each in headers.getall("Set-Cookie", []) if (kept := cookies.outward(each)))
    passed.update(_ISOLATION)
    passed.add("Content-Security-Policy", "frame-ancestors 'self'")  # a browser enforces every policy that it gets
    return passed


def _without(headers: MultiMapping[str], *unwanted: str) -> Iterator[tuple[str, str]]:
    named = [name.strip().lower() for header in headers.getall("Connection", []) for name in header.split(",")]
    names = {*_HOP_BY_HOP, *unwanted, *named} - {"content-length"}
    prefixes = tuple(name for name in (*_HOP_BY_HOP, *unwanted) if name.endswith("-"))
    for name, value in headers.items():
        spelt = name.lower().replace("_", "-")  # WSGI servers take the two for the same
        if spelt not in names and not spelt.startswith(prefixes):
            yield name, value
