"""The manual's links lead somewhere, and every page and picture can be reached from the README."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    tokens, names = parsed(page), []
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            words = "".join(part.content for part in tokens[number + 1].children)
            names.append(re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-"))
    repeats = [names[:number].count(name) for number, name in enumerate(names)]
    return {f"{name}-{n}" if n else name for name, n in zip(names, repeats, strict=True)}


def links(page):
    """Each relative link: as it is written, its file and its anchor."""
    for part in (part for token in parsed(page) for part in token.children or ()):
        address = part.attrs.get("href") or part.attrs.get("src")
        if address and not (url := urlsplit(address)).scheme:
            file = (page.parent / unquote(url.path)).resolve() if url.path else page
            yield address, file, url.fragment


def walk(start):
    """The files that can be reached, and the links that lead nowhere."""
    reached, waiting, broken, known = {start}, [start], [], {}
    while waiting:
        page = waiting.pop()
        for address, file, anchor in links(page):
            if file.suffix == ".md" and file.exists() and file not in known:
                known[file] = anchors(file)
                waiting += [file] * (file not in reached)
            reached.add(file)
            if not file.exists() or (anchor and anchor not in known.get(file, ())):
                broken.append(f"{page.name}: {address}")
    return reached, broken


def test_every_link_resolves_and_the_readme_leads_to_every_page():
    reached, broken = walk(ROOT / "README.md")
    assert broken == []
    manual = {*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/**/*.??g")}
    assert manual - reached == set()


def test_a_missing_file_or_heading_would_be_noticed(tmp_path):
    first, second = tmp_path.resolve() / "a.md", tmp_path.resolve() / "b.md"
    first.write_text("[x](b.md#the-run-command) [x](b.md#gone) ![x](c.png) `[x](code.md)`")
    second.write_text("# The `run` command\n\n| a |\n|---|\n| [x](a.md#none) |\n")
    assert walk(first)[1] == ["a.md: b.md#gone", "a.md: c.png", "b.md: a.md#none"]
