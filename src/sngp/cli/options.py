"""Options whose values are pairs."""


def pairs(option: str, form: str, values: list[str] | None) -> list[tuple[str, str]]:
    """Each NAME=VALUE, split at its last "=", since a column's name may hold one."""
    found = []
    for text in values or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise ValueError(f"{option} takes {form}, not {text!r}")
        found.append((name, value))
    return found


def costs(values: list[str] | None) -> dict[str, float]:
    found = {}
    for name, value in pairs("--cost", "OPERATOR=NUMBER", values):
        try:
            found[name] = float(value)
        except ValueError:
            raise ValueError(f"--cost takes OPERATOR=NUMBER, and {value!r} is not a number") from None
    return found


def bans(values: list[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for outer, inner in pairs("--ban", "OUTER=INNER", values):
        found.setdefault(outer, []).extend(inner.replace(",", " ").split())
    return found
