"""Whether a value has changed."""

from datetime import datetime
from typing import Any

from crawler import link_noise


def differs(old: Any, new: Any) -> bool:
    return bool(old != new) or (type(old) is bool) != (type(new) is bool)


def is_news(old: Any, new: Any) -> bool:
    """A link with another session id or signature is the same link, and a file with the same bytes the same file."""
    return differs(old, new) and differs(_essence(old), _essence(new))


def age_of(value: Any, now: int) -> int | None:
    """Seconds from an ISO date or datetime, or the first of a list, until `now`."""
    try:
        moment = datetime.fromisoformat(value[0] if isinstance(value, list) else value)
    except (TypeError, ValueError, IndexError):
        return None
    return round(now / 1000 - moment.timestamp())


def _essence(value: Any) -> Any:
    if isinstance(value, dict):
        return value.get("sha256") or {name: _essence(inner) for name, inner in value.items()}
    return [_essence(inner) for inner in value] if isinstance(value, list) else link_noise.stable_in(value)
