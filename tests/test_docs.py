"""The manual names only commands, flags, metrics, files and anchors that exist."""

import re
import shlex

import click
import pytest

from exporter.cli.commands import commands
from exporter.metrics import catalog
from tests.support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
METRICS = {
    catalog.PREFIX + metric.name for level in (*catalog.CLUSTER_LEVELS, catalog.PROCESS) for metric in level
}
FLAGS = {name for command in commands.commands.values() for option in command.params for name in option.opts}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def code(page):
    """Each line of a shell block, and each span in backticks."""
    text = page.read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    lines = [line.strip() for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    return lines + re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_commands_parse(page):
    targets = re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text())
    for line in code(page):
        if line.startswith("make "):
            assert line.split()[1] in targets
        if match := re.match(r"(?:\S*/)?ray-serve-exporter (.+)", line):
            name, *arguments = shlex.split(match[1], comments=True)
            commands.commands[name].make_context(name, arguments, click.Context(commands))


@each_page
def test_flags_variables_and_metrics_exist(page):
    text = page.read_text()
    variables = {option.envvar for command in commands.commands.values() for option in command.params}
    assert set(re.findall(r"--(?:ray|poll|web|log|config|shard|kubernetes)\.[a-z-]+", text)) <= FLAGS
    assert set(re.findall(r"RAY_SERVE_EXPORTER_\w+", text)) <= variables
    assert set(re.findall(r"\brayserve_\w+", text)) <= METRICS


@each_page
def test_links_and_paths_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target
    for line in code(page):
        for path in re.findall(r"(?<![\w/.@-])(?:exporter|deploy|grafana|tests|docs)/[\w./-]+", line):
            assert (ROOT / path).exists(), path


def test_every_flag_of_run_is_documented_with_its_default():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("configuration.md", "kubernetes.md"))
    rows = [line.split("|") for line in manual.splitlines() if line.startswith("| `--")]
    for option in commands.commands["run"].params:
        (row,) = [row for row in rows if f"`{option.opts[0]}`" in row[1]]
        assert not isinstance(option.default, str) or f"`{option.default}`" in row[2], option.name


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
