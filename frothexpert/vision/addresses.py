"""Stream addresses, which may hold passwords."""

import re

# One slash is enough, as a URL that has been through `Path` has only one. `C:/` is no scheme.
_URL = re.compile(r"([a-z][a-z0-9+.-]+):[/\\]+(.*)", re.IGNORECASE | re.DOTALL)
_PARAMETERS = re.compile(r"[?#;&=]")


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
