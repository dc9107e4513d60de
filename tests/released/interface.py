"""The public names of whichever minitensor is imported, each with its parameters.

At a release, `python tests/released/interface.py` prints the text for a new `interface_N.txt`.
"""

import inspect

import minitensor as mt


def public_things(module=mt, prefix="mt"):
    for name in module.__all__:
        path, value = f"{prefix}.{name}", getattr(module, name)
        if inspect.ismodule(value):
            yield path, value
            if value.__name__.startswith(f"{module.__name__}."):
                yield from public_things(value, path)
            continue
        yield path, value
        if inspect.isclass(value) and value.__module__.startswith("minitensor"):
            members = [member for member in dir(value) if not member.startswith("_")]
            yield from ((f"{path}.{member}", getattr(value, member, None)) for member in members)


def parameters(value):
    """Such as "x y= * name=", where = marks a default, and those after * are keywords only."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return ""
    named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    words = [(p, p.name + "=" * (p.default is not p.empty)) for p in named if p.name != "self"]
    by_position = [word for p, word in words if p.kind is not p.KEYWORD_ONLY]
    return " ".join([*by_position, "*", *[word for p, word in words if p.kind is p.KEYWORD_ONLY]])


if __name__ == "__main__":
    for path, value in public_things():
        is_ours = str(getattr(value, "__module__", "")).startswith("minitensor")
        print(f"{path} {parameters(value) if is_ours else ''}".rstrip(" *"))
