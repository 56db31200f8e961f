"""What the default install leaves out."""

from importlib.util import find_spec

from egnas.core.errors import InputError


def require_extra(extra: str, user: str, module: str) -> None:
    if not find_spec(module):
        raise InputError(f"{user} needs the extra '{extra}'; run: pip install 'egnas[{extra}]'")


def require_torch(user: str, module: str = "torch") -> None:
    require_extra("torch", user, module)
