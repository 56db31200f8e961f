"""Fetching a file whole or not at all."""

from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from egnas.store.files import replacing

# The longest silence of a server that is waited out, in seconds.
TIMEOUT = 30.0


class DownloadError(Exception):
    """Its message is the cause, in a few words."""


def download(url: str, path: Path) -> None:
    """For files that fit in memory: read in one go, a transfer that ends early raises."""
    try:
        with urlopen(url, timeout=TIMEOUT) as response:
            content = response.read()
    except HTTPError as error:
        error.close()
        raise DownloadError(f"the server answered {error.code} {error.reason}") from None
    except URLError as error:
        raise DownloadError(error.reason) from None
    except OSError as error:
        raise DownloadError(error) from None
    except HTTPException:
        raise DownloadError("the transfer broke off") from None
    with replacing(path) as scratch:
        scratch.write_bytes(content)
