"""Where a vendor's SDK is pointed, and which key may travel there."""

import ipaddress
import os
from typing import Any
from urllib.parse import urlsplit

from rulec.errors import DataError, ProviderError

SERVER_KEY = "RULEC_SERVER_KEY"
_HOMES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# The SDKs refuse to start without a key, though a server of one's own needs none.
_NO_KEY = "no-key-needed"


class Endpoint:
    """`vendor` names the SDK's module and its environment variables. No key is held here."""

    def __init__(self, vendor: str, base_url: str | None = None) -> None:
        self._prefix, home = vendor.upper(), _HOMES[vendor]
        usual_url = (os.environ.get(f"{self._prefix}_BASE_URL") or home).rstrip("/")
        self.url = (base_url or usual_url).rstrip("/")
        host, self.destination = _address(self.url)
        self.at_home = f".{host}".endswith(f".{urlsplit(home).hostname}")
        self._on_loopback = _is_loopback(host)
        self._gets_vendor_key = self._on_loopback or self.url == usual_url

    @property
    def key_variable(self) -> str:
        """A vendor's key must not travel to someone else's server just because it is set."""
        if self.at_home or (self._gets_vendor_key and not os.environ.get(SERVER_KEY)):
            return f"{self._prefix}_API_KEY"
        return SERVER_KEY

    def key(self) -> str | None:
        """None if the vendor's own service is named and no key is set."""
        key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{self.key_variable} holds characters that no key has")
        return key or (None if self.at_home else _NO_KEY)

    def missing_key(self, model: str) -> ProviderError:
        return ProviderError(f"{model} needs a key: set {self.key_variable}")

    def http_client(self, sdk: Any) -> Any:
        # A redirect would take rows to a host that the user never named, and a proxy would take
        # them off a machine that they were meant to stay on.
        return sdk.DefaultHttpxClient(follow_redirects=False, trust_env=not self._on_loopback)


def _address(url: str) -> tuple[str, str]:
    """The host, then the host with its port. Neither holds a password that the URL may have."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        if usable and parts.hostname:
            return parts.hostname, parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise DataError("the base URL must look like http://localhost:8080/v1 or https://HOST/v1")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
