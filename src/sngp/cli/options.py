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
    return {name: _number("--cost", value) for name, value in pairs("--cost", "OPERATOR=NUMBER", values)}


def bounds(values: list[str] | None) -> dict[str, tuple[float | None, ...]]:
    found = {}
    for name, span in pairs("--bound", "NAME=LOW..HIGH", values):
        if len(ends := span.split("..")) != 2:
            raise ValueError(f"--bound takes a range such as 0..10 or 0.., not {span!r}")
        found[name] = tuple(_number("--bound", end) if end else None for end in ends)
    return found


def bans(values: list[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for outer, inner in pairs("--ban", "OUTER=INNER", values):
        found.setdefault(outer, []).extend(inner.replace(",", " ").split())
    return found


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"in {option}, {text!r} is not a number") from None
