"""The docs' links lead somewhere, and the reference leads to every public name."""

import re
from pathlib import Path

from starlette.exceptions import HTTPException
from typer.main import get_command

from demur import errors
from demur.auth.keys import ENVIRONMENT_KEYS
from demur.auth.sign_on.config import VARIABLES
from demur.bundle.settings import Settings, Targets, Webhook
from demur.cli import build
from demur.http.problems import failure_for
from demur.quality.gauges import _GAUGES
from demur.records.counts import REASONS
from demur.rejection.policy import Policy
from demur_training.encoders import cache
from tests.support.cli import commands
from tests.support.server import Server

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted(DOCS.rglob("*.md"))]
REFERENCE = DOCS / "reference.md"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def sections(page):
    """The text under each heading, by the anchor that GitHub gives it."""
    _, *parts = re.split(r"^#+ (.*)$", prose(page), flags=re.M)
    anchors = (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in parts[::2])
    return dict(zip(anchors, parts[1::2], strict=True))


def links(page, text=None):
    """Each relative link's file and anchor."""
    found = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", text or prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def linked_from(section):
    """The text of the pages and sections that a section of the reference links to."""
    targets = links(REFERENCE, sections(REFERENCE)[section])
    return "".join(sections(page)[anchor] if anchor else prose(page) for page, anchor in targets)


def test_every_relative_link_leads_to_a_file_and_a_heading():
    found = [(page.relative_to(ROOT), target, anchor) for page in PAGES for target, anchor in links(page)]
    assert len(found) > len(PAGES)
    assert [link for link in found if not link[1].exists() or (link[2] and link[2] not in sections(link[1]))] == []


def test_the_readme_lists_every_page():
    listed = {page for page, _ in links(ROOT / "README.md", sections(ROOT / "README.md")["docs"])}
    assert {page.resolve() for page in DOCS.rglob("*.md")} - listed == set()


def test_the_reference_gives_each_command_its_options_and_names_every_variable():
    table, _, below = sections(REFERENCE)["commands"].strip().partition("\n\n")
    for_tables = set(re.findall(r"`(--[\w-]+)`", below))
    variables = {*ENVIRONMENT_KEYS, *VARIABLES, cache.FOLDER_VARIABLE}
    for name, command in commands(get_command(build())):
        (row,) = (row for row in table.splitlines() if re.search(rf"`{name}[ `]", row.split("|")[1]))
        spellings = (option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts))
        options = {option for option in spellings if option.startswith("--")}
        assert set(re.findall(r"`(--[\w-]+)`", row)) == options - for_tables, name
        variables |= {parameter.envvar for parameter in command.params if parameter.envvar}
    assert set(re.findall(r"DEMUR_\w+", sections(REFERENCE)["environment-variables"])) == variables


def test_the_reference_leads_to_every_setting():
    keys = {key for model in (Settings, Targets, Webhook, Policy) for key in model.model_fields}
    assert keys - set(re.findall(r"`\[*(\w+)\]*`", linked_from("settings"))) == set()


def test_the_reference_leads_to_every_route_and_metric(tmp_path):
    with Server(tmp_path) as server:
        paths = server.api.read("/openapi.json")["paths"]
        exposed = re.findall(r"^# TYPE (demur_\w+)", server.api.get("/metrics").text, flags=re.M)
    routes = {path.replace("{version}", "{n}") for path in paths if not path.startswith("/v2/")}
    for_browsers = {"/review", "/docs", "/v1/sign-in", "/v1/session"}
    assert set(re.findall(r"`(/\S+)`", sections(REFERENCE)["routes"])) == routes | for_browsers
    metrics = {*exposed, *(f"demur_{name}" for name in _GAUGES)}
    assert set(re.findall(r"`(demur_\w+)`", linked_from("metrics"))) == metrics


def test_the_table_of_problem_types_has_every_code_with_its_status():
    table = sections(DOCS / "reference" / "problems.md")["problem-types"]
    listed = {code: int(status) for code, status in re.findall(r"^\| `([\w-]+)` \| (\d+) \|", table, flags=re.M)}
    classes = [each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, errors.DemurError)]
    raised = [*(each("a cause") for each in classes), HTTPException(404), HTTPException(405)]
    assert listed == {failure.code: failure.status for failure in map(failure_for, raised)}


def test_every_test_that_the_page_of_sources_names_exists():
    named = set(re.findall(r"`(test_\w+)`", prose(DOCS / "explanation" / "sources.md")))
    source = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    assert named
    assert named - set(re.findall(r"^def (test_\w+)", source, flags=re.M)) == set()


def test_every_reason_for_rejection_is_in_the_reference_and_has_words_in_the_console():
    words = (ROOT / "service" / "demur" / "console" / "core" / "reasons.js").read_text()
    assert re.findall(r"^  (\w+): ", words, flags=re.M) == list(REASONS)
    assert [reason for reason in REASONS if f"`{reason}`" not in prose(DOCS / "reference" / "api.md")] == []
