"""A client of the management API."""

from typing import Any
from urllib.parse import quote

import requests

from .waiting import PATIENCE


def path_of(*segments: str) -> str:
    """path_of("queues", "/", "orders") is "queues/%2F/orders"."""
    return "/".join(quote(segment, safe="") for segment in segments)


class Api:
    """Paths are under /api/. get, put, post and delete insist on success and return the decoded body."""

    def __init__(self, url: str, login: tuple[str, str] | None = ("guest", "guest")) -> None:
        self.url = url
        self.login = login

    def request(self, method: str, path: str, body: Any = None, **options: Any) -> requests.Response:
        with requests.Session() as session:
            session.trust_env = False
            options = {"auth": self.login, "timeout": PATIENCE} | options
            return session.request(method, f"{self.url}/api/{path}", json=body, **options)

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, None, query)

    def put(self, path: str, body: Any = None, **query: Any) -> Any:
        return self._call("PUT", path, body, query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self._call("POST", path, body, query)

    def delete(self, path: str, **query: Any) -> Any:
        return self._call("DELETE", path, None, query)

    def queue(self, name: str, vhost: str = "/") -> Any:
        return self.get(path_of("queues", vhost, name))

    def set_policy(self, name: str, pattern: str, definition: dict[str, Any], vhost: str = "/") -> None:
        self.put(path_of("policies", vhost, name), {"pattern": pattern, "definition": definition})

    def _call(self, method: str, path: str, body: Any, query: dict[str, Any]) -> Any:
        response = self.request(method, path, body, params=query)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None
