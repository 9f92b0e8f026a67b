"""URLs: which of their parts name a file, and which are secrets that must never be shown."""

from __future__ import annotations

import hashlib
import posixpath
import re
from urllib.parse import unquote

from heppr.errors import HepprError

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,30}://"
_URL = re.compile(_SCHEME)
# A URL in running text. It may start with a variable, and a bearer token may follow a space.
_URL_IN_TEXT = re.compile(
    r"""(?:://|\$\{\w+\}(?=[^\s"<>?]*\?[\w.-]+=))(?:(?<==Bearer)\ |[^\s"<>\\]|\\[^\s"nt])*""", re.IGNORECASE
)
_CLOSING_MARKS = ".,:;!'`)]}"
# The second form is a password with a character that should have been escaped. It cannot be taken for a port.
_LOGIN = re.compile(r"://(?:[^/?#]*|[^/?#@:\[]*:(?!/|(?:\d+|\$\{\w+\})[/?#])[^@]*(?:@[^/?#]*)?)@")
_VARIABLE_LOGIN = re.compile(r"://(?:[\w.${}-]*:)?\$\{\w+\}@")
_VARIABLE_PARAMETER = re.compile(r"(?:[\w.-]+=(?:Bearer(?:%20| ))?)?\$\{\w+\}")
_DIGEST = re.compile(r"query-[0-9a-f]{10}(?::[^=]*)?")
_SECRET_WORDS = "token|secret|passw|pwd|auth(?!or(?!i[sz]ation))|credential|signature|(?:api|access)[_-]?key|jwt|bearer"
_SECRET_VARIABLE = re.compile(_SECRET_WORDS, re.IGNORECASE)
# With the token go the times and signer's names that are issued anew with it, by S3, Google, Azure and XRootD.
_SECRET_PARAMETER = re.compile(
    rf".*(?:{_SECRET_WORDS}|session|ticket|macaroon|expir).*|(?:x-amz|x-goog)-.*|(?:xrd\.(?:k5|gsi)|xrdsec|cap\.).*"
    r"|key|pass|sig|hmac|nonce|policy|key-pair-id|googleaccessid|s[etpvr]|spr|sip|sk[a-z]{1,3}",
    re.IGNORECASE,
)
_DATA_NAME = re.compile(
    r"\.(?:root|h5|hdf5?|np[yz]|parq(?:uet)?|pq|feather|arrow|[ct]sv|txt)(?:\.\w+)?$", re.IGNORECASE
)
_DEFAULT_PORTS = {"http": ":80", "https": ":443", "root": ":1094", "roots": ":1094"}
_SCHEME_BY_ALIAS = {"xroot": "root", "xroots": "roots"}
_SHORTEST_SECRET = 6

_variable_by_secret: dict[str, str] = {}


def is_url(path: str) -> bool:
    """Whether a path names a protocol, as ``root://`` and ``https://`` do."""
    return _URL.match(path) is not None


def protocol_of(url: str) -> str:
    """A URL's protocol in lower case. ``xroot`` is another name for ``root``, and ``xroots`` for ``roots``."""
    scheme = url.partition("://")[0].lower()
    return _SCHEME_BY_ALIAS.get(scheme, scheme)


def is_pattern(url: str) -> bool:
    """Whether a URL looks like a glob.

    Examples
    --------
    >>> [is_pattern(f"root://[::1]//{name}") for name in ("*.root", "a[12].root", "a?.root", "a.root?key=*")]
    [True, True, True, False]
    """
    address, parameters = _split(url)
    path = address.partition("://")[2].partition("/")[2]
    has_ending_after_mark = any("=" not in parameter and _DATA_NAME.search(parameter) for parameter in parameters)
    return "*" in path or "[" in path or has_ending_after_mark


def note_variable(name: str, value: str) -> None:
    """Remember a variable that went into a URL, if it is named as a secret: in the URL's path nothing else marks it."""
    if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET and not is_url(value):
        _variable_by_secret[value] = f"${{{name}}}"


def without_secrets(text: str) -> str:
    """Remove logins and tokens from every URL in a text.

    Any other part of a query may be a secret too, so it gives way to a digest, which still tells URLs apart.
    A ``${VARIABLE}`` holds no secret itself, and stays.

    Examples
    --------
    >>> without_secrets("Cannot reach https://me:pw@host/a.root?authz=abc, sorry.")
    'Cannot reach https://host/a.root, sorry.'
    """
    return _URL_IN_TEXT.sub(_clean_match, text) if "://" in text or "${" in text else text


def _clean_match(match: re.Match[str]) -> str:
    url = match[0].rstrip(_CLOSING_MARKS)
    if re.search(r"\$\{\w+$", url) and match[0][len(url) :].startswith("}"):
        url += "}"
    return shown(url) + match[0][len(url) :] if url else match[0]


def shown(path: str) -> str:
    """One whole path or URL as it may be shown, whatever characters its secrets hold."""
    if not (is_url(path) or path.startswith(("://", "${"))):
        return path
    address, parameters = _split(path)
    for secret, variable in list(_variable_by_secret.items()):
        address = address.replace(secret, variable)
    kept = [part for part in parameters if _VARIABLE_PARAMETER.fullmatch(part) or _DIGEST.fullmatch(part)]
    if others := sorted(part for part in parameters if part not in kept and not _is_secret(part)):
        kept.append("query-" + hashlib.sha256("&".join(others).encode(errors="replace")).hexdigest()[:10])
    return f"{address}?{'&'.join(kept)}" if kept else address


def _split(url: str) -> tuple[str, list[str]]:
    """A URL without its login, and the parameters of its query and fragment."""
    url = _LOGIN.sub(lambda login: login[0] if _VARIABLE_LOGIN.fullmatch(login[0]) else "://", url)
    address, *query = re.split(r"[?#]", url, maxsplit=1)
    return address, [parameter for parameter in re.split(r"&(?:amp;)?", "".join(query)) if parameter]


def _is_secret(parameter: str) -> bool:
    name, _, value = parameter.partition("=")
    return "=" in parameter and _SECRET_PARAMETER.fullmatch(name) is not None and not _DATA_NAME.search(value)


def canonical(url: str) -> str:
    """One spelling for all the URLs of a file. It is for comparing, and may still hold a secret."""
    address, parameters = _split(url)
    scheme = protocol_of(address)
    host, _, path = address.partition("://")[2].partition("/")
    path = posixpath.normpath("/" + unquote(path).lstrip("/"))
    plain = [parameter for parameter in parameters if not _is_secret(parameter)]
    # Where nothing else names a file, as in `download?token=...`, the token does.
    naming = plain if any(map(_DATA_NAME.search, [path, *plain])) else parameters
    host = host.lower().removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return f"{scheme}://{host}{path}?{'&'.join(sorted(naming))}"


def without_parts_of(url: str, text: str) -> str:
    """Remove a URL's secrets from a library's or server's words, which may quote them outside any URL."""
    login = _LOGIN.search(url)
    parts = [login[0][3:-1].rpartition(":")[2]] if login else []
    parts += [parameter.partition("=")[2] or parameter for parameter in _split(url)[1]]
    text = without_secrets(text.replace(url, shown(url)))
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        if len(part) >= _SHORTEST_SECRET:
            text = text.replace(part, "...")
    return text


class KeepingSecrets:
    """Cleans an error that mentions a URL, and cuts it off from the libraries' errors that led to it."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, HepprError) and (is_url(self._path) or "://" in str(error)):
            error.args = (without_secrets(str(error).replace(self._path, shown(self._path))),)
            error.__cause__ = error.__context__ = None
