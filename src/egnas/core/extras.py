"""What the default install leaves out."""

from importlib.util import find_spec

from egnas.core.errors import InputError


def require_torch(user: str, module: str = "torch") -> None:
    if not find_spec(module):
        raise InputError(f"{user} needs the extra 'torch'; run: pip install 'egnas[torch]'")
