"""What identifies an item. Stored items are found by these digests, so what goes into them must not change."""

from collections.abc import Collection

from crawler import link_noise
from crawler.config.site import Site
from crawler.items import Values, digest, is_empty


class Keys:
    """The keys of one page type's items."""

    def __init__(self, site: Site, page: str) -> None:
        self._page = page
        self._declared = site.pages[page].key
        self._variables = site.secrets.variables
        self._volatile = site.volatile_fields

    def declared(self, names: Values) -> str:
        """By the page type's `key`. Empty where it has none, or where all its fields are."""
        if not self._declared:
            return ""
        parts = [names.get(name) for name in self._declared]
        return "" if all(map(is_empty, parts)) else digest(self._page, self._variables.hide_in(parts))

    def of_row(self, values: Values, drifting: Collection[str] = ()) -> str:
        """By all its values. Empty ones are left out, so that adding a field that finds nothing changes no key."""
        stable = self.stable(values, drifting)
        return digest(self._page, {name: value for name, value in stable.items() if not is_empty(value)})

    def stable(self, values: Values, drifting: Collection[str] = ()) -> Values:
        """Without what differs from one visit to the next: secrets, session ids, and times counted from now."""
        return {
            name: value if type(value) is str and "://" not in value else link_noise.stable_in(value)
            for name, value in self._variables.hide_in(values).items()
            if name not in self._volatile and name not in drifting
        }
