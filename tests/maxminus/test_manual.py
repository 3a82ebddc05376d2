"""The manual's examples, run as they are printed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.needs import need

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
@pytest.mark.parametrize(
    ("page", "language", "expected"),
    [
        ("README.md", "python", "'label': 'yin deficiency with heat'"),
        ("docs/python.md", "python", "from-python 1 (2, "),
        ("docs/tutorial.md", "sh", '"version":1,"is_rollback":true'),
    ],
)
def test_the_examples_work(running, tmp_path, page, language, expected):
    need(shutil.which("curl"), "curl is not installed")
    script = "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S))
    environment = running.environment(url=running.api.url, key=running.api.key)
    environment |= {"PATH": f"{running.command.parent}:{environment['PATH']}", "no_proxy": "127.0.0.1"}
    shell = ["bash", "-eu"] if language == "sh" else ["python"]
    result = subprocess.run([*shell, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert expected in result.stdout


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
            assert (page.parent / path).exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text().lower(), re.M)
                assert anchor in [heading.replace(" ", "-") for heading in headings], (page.name, anchor)
