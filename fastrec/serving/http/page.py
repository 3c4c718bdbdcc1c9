"""The front page, and the policy that lets only its own script and style run."""

import base64
import hashlib
import re
from importlib.resources import files

PAGE = files(__package__).joinpath("page.html").read_bytes()


def _hash_of(tag: bytes) -> bytes:
    (text,) = re.findall(rb"<%b>(.*?)</%b>" % (tag, tag), PAGE, re.DOTALL)
    return b"'sha256-%b'" % base64.b64encode(hashlib.sha256(text).digest())


POLICY = (
    b"default-src 'none'; script-src %b; style-src %b; connect-src 'self'; img-src data:; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
) % (_hash_of(b"script"), _hash_of(b"style"))
