"""Who may ask. Recommendations tell what a customer bought."""

import hmac
import ipaddress
import re
from dataclasses import dataclass
from functools import lru_cache

from fastrec.serving.http.messages import RefusalError

_HOST = re.compile(rb"(?:\[([^]]*)\]|([^:]*))(?::[0-9]*)?")


@dataclass(frozen=True, repr=False)
class Access:
    """On loopback, `own_name` is the name that the server was told to listen on."""

    token: bytes | None
    on_loopback: bool
    own_name: str = "localhost"

    def check_site(self, headers: dict[bytes, bytes]) -> None:
        """Refuse another site's page, even one that has pointed its own name at this machine."""
        host = headers.get(b"host", b"")
        if self.on_loopback and not _is_local(host, self.own_name):
            raise RefusalError(403, "Host", "Host must be localhost or a loopback address")
        origin = headers.get(b"origin")
        if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
            raise RefusalError(403, "Origin", "Origin is another site, and no other site may ask")

    def admits(self, headers: dict[bytes, bytes]) -> bool:
        if self.token is None:
            return True
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self.token)


@lru_cache(16)
def _is_local(host: bytes, own_name: str) -> bool:
    parts = _HOST.fullmatch(host)
    name = (parts[1] or parts[2] or b"").decode("latin-1").lower() if parts else ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name in ("localhost", own_name)
