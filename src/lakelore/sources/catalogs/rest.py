"""A small client for JSON services that page their lists."""

from collections.abc import Callable, Iterator

import urllib3

from lakelore.errors import NotFoundError, StorageError
from lakelore.model.record import Json
from lakelore.storage import secrets

_RETRIES = urllib3.Retry(
    total=6,
    connect=2,
    read=2,
    backoff_factor=0.25,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
)


class RefusedError(StorageError):
    """The service answered with an error."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Service:
    """Every call raises `NotFoundError`, `RefusedError`, or `StorageError` when there is no answer."""

    def __init__(self, title: str, url: str, token: Callable[[], str | None]) -> None:
        from urllib.request import getproxies, proxy_bypass

        self._title, self.url, self._token = title, url.rstrip("/"), token
        parts = urllib3.util.parse_url(url)
        settings: Json = {"retries": _RETRIES, "timeout": urllib3.Timeout(connect=10, read=60), "maxsize": 16}
        proxy = None if proxy_bypass(parts.host or "") else getproxies().get(parts.scheme or "https")
        self._pool = urllib3.ProxyManager(proxy, **settings) if proxy else urllib3.PoolManager(**settings)

    def call(self, path: str, query: Json | None = None, body: Json | None = None) -> Json:
        token = self._token()
        secrets.remember(token)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            reply = self._pool.request(
                "POST" if body else "GET", f"{self.url}/{path}", fields=query, json=body, headers=headers
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise StorageError(secrets.scrub(f"Cannot reach {self._title} at {self.url}: {cause}")) from None
        try:
            content = reply.json()
        except ValueError:
            content = None
        if reply.status < 300 and isinstance(content, dict):
            return content
        details = content if isinstance(content, dict) else {"message": "The reply is not JSON."}
        reason = " ".join(str(details[key]) for key in ("error_code", "errorCode", "message") if details.get(key))
        hint = " Check that the token is valid and has not expired." if reply.status == 401 else ""
        message = secrets.scrub(f"{self._title} answered {reply.status} for {path}: {reason}{hint}")
        raise NotFoundError(message) if reply.status == 404 else RefusedError(message, reply.status)

    def pages(
        self, path: str, key: str, query: Json, cursor: tuple[str, str] = ("next_page_token", "page_token")
    ) -> Iterator[Json]:
        """Yields the items under `key` of every page.

        `cursor` names the page token in a reply and in the next request.
        """
        seen = set()
        while True:
            page = self.call(path, query)
            yield from page.get(key) or ()
            if not (token := page.get(cursor[0])):
                return
            if token in seen:
                raise StorageError(f"{self._title} keeps sending the same page of {path}.")
            seen.add(token)
            query = query | {cursor[1]: token}
