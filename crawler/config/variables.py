"""Tells which `${VARIABLES}` of a site file are credentials. Only those are hidden in what is stored and shown."""

import re

from crawler.config.document import Path
from crawler.secrets import SiteSecrets

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_CREDENTIAL_WORD = re.compile(
    r"(api|app|access|secret|private)?keys?|\w*(token|secret|password|passwd)s?"
    r"|o?auth|authorization|bearer|credentials?|pass|passphrase|pwd?|pin|sig|signature",
    re.I,
)
_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^&#\s]+)")
_LAST_PARAMETER = re.compile(r"""([\w.-]+)["']?\s*[=:/]\s*["']?\Z""")
_UNSPACED = re.compile(r"[A-Za-z0-9_+-]{12,}")
_SWITCH_OF_KIND = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")
_LONGER_THAN_WORDS = re.compile(r"[A-Za-z0-9]{28}")


def note_variable(secrets: SiteSecrets, name: str, value: str, path: Path, before: str) -> None:
    """`before` is what stands ahead of the variable in the text at `path`."""
    lead = before or f"{path[-1]}="
    parameter = found[1] if (found := _LAST_PARAMETER.search(lead)) else ""
    secrets.variables.add(name, value, lead)
    if _is_place_for_credentials(path) or names_a_credential(name) or names_a_credential(parameter):
        secrets.add_credential(name, value, lead)
    elif inner := [(key, text) for key, text in _PARAMETER.findall(value) if names_a_credential(key)]:
        for key, text in inner:  # a whole address, of which only this part is secret
            secrets.add_credential(re.sub(r"\W", "_", f"{name}_{key}"), text, f"{key}=")
    elif looks_random(value):
        secrets.add_credential(name, value, lead)


def names_a_credential(name: str) -> bool:
    """By whole words, so that `KEYWORD` and `author` do not."""
    return any(map(_CREDENTIAL_WORD.fullmatch, _WORD.findall(name)))


def looks_random(value: str) -> bool:
    return bool(_LONGER_THAN_WORDS.search(value)) or any(
        len(_SWITCH_OF_KIND.findall(part)) >= 5 for part in _UNSPACED.findall(value)
    )


def _is_place_for_credentials(path: Path) -> bool:
    is_address = path[0] == "notify" or (path[0] == "announce" and "to" in path)
    return is_address or path[:2] == ("http", "proxies") or path[-2:-1] in (("headers",), ("cookies",))
