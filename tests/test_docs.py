"""Every link of the README and the manual leads somewhere, and the first pages run as written."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    headings = re.findall(r"(?m)^#+ +(.+)", prose(page))
    slugs = Counter(re.sub(r"[^\w -]", "", h.strip().lower()).replace(" ", "-") for h in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    links = re.findall(r"\]\(([^)\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in links if not re.match(r"\w+:", link) and not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A run's `folder`\n```\n# comment [code](nowhere.md)\n```\n"
        "[a](#a-runs-folder) [b](page.md) [c](https://example.org) [d](gone.md) [e](#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "#comment"]


def snippets(page):
    """Each with its language. A search gets a few short candidates in place of its time."""
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        code = re.sub(r"--time \w+", "--trials 2 --epochs 40 --workers 1", code)
        yield language, re.sub(r'time="\w+"', "trials=2, epochs=40, workers=1", code)


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_every_command_and_snippet_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # `make check-install` installs it in earnest.
    install = f"pip install --dry-run --no-index --no-deps --no-build-isolation -q '{ROOT}'"
    names = {}
    for language, code in snippets(ROOT / name):
        if language == "sh":
            subprocess.run(["sh", "-ec", code.replace("pip install .", install)], check=True)
        else:
            exec(code, names)
    scored = pd.read_csv("scored.csv", index_col="id")
    assert scored["prediction"]["A2956"] == "yes"
    assert names["run"].importance["name"][0] in ("channel = cash", "edges")
    if "tutorial" in name:
        assert "channel = cash" in Path("why.html").read_text()
        assert [*names["answer"].loc[0, ["id", "prediction"]]] == ["B1", "yes"]
