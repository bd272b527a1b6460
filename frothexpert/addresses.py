"""Addresses of cameras and servers, which may hold passwords."""

import re

# One slash is enough, as a URL that has been through `Path` has only one. `C:/` is no scheme.
_URL = re.compile(r"([a-z][a-z0-9+.-]+):[/\\]+(.*)", re.IGNORECASE | re.DOTALL)
_PARAMETERS = re.compile(r"[?#;&=]")
# In a file, an address runs to its closing quote, or to a space where it has no opening one.
_IN_TEXT = re.compile(
    r"""(?<=")SCHEME(?:[^"\\\n]|\\.)*|(?<=')SCHEME[^'\n]*|\bSCHEME\S*""".replace(
        "SCHEME", "[a-z][a-z0-9+.-]{1,15}://"
    ),
    re.IGNORECASE,
)


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def without_secrets(source: str) -> str:
    """A source as it may be shown or stored: a URL loses its user, password and parameters."""
    match = _URL.match(source)
    if not match:
        return source
    # Not urlsplit, which takes a password's unescaped / or # for the end of the host.
    login, _, rest = match[2].rpartition("@")
    if "/" in login and _PARAMETERS.search(login):
        rest = "…"  # the @ may lie within a parameter's password
    return f"{match[1]}://{_PARAMETERS.split(rest)[0]}"


def hide_secrets(text: str) -> str:
    """A file's text, with every address in it `without_secrets`."""
    return _IN_TEXT.sub(lambda match: without_secrets(match[0]), text) if "://" in text else text
