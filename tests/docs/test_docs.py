import re
from pathlib import Path
from typing import get_args

import pytest

from screening.delivery import worklist
from screening.settings.site import Settings
from screening.store import export

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md"), *ROOT.glob("docs/guides/*.md")])
MANUAL = "\n".join(page.read_text() for page in PAGES)


def keys_of(table):
    for name, field in table.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if hasattr(kind, "model_fields")), None)
        yield from keys_of(inner) if inner else [name]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_setting_is_documented():
    assert [key for key in keys_of(Settings) if not re.search(rf"[` ]{key}`|^{key} = ", MANUAL, re.MULTILINE)] == []


@pytest.mark.parametrize(("columns", "page"), [(export.COLUMNS, "export.md"), (worklist.COLUMNS, "morning-list.md")])
def test_every_column_is_documented(columns, page):
    text = (ROOT / "docs" / page).read_text()
    assert [column for column in columns if f"`{column}`" not in text] == []


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
