import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from support import invoke_cli

ROOT = Path(__file__).parents[1]


def test_every_imported_package_is_declared_with_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    declared_names = {re.match(r"([\w-]+)>=\d", requirement)[1] for requirement in requirements}
    module_names = set()
    for path in ROOT.glob("simstudy/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                module_names |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                module_names.add(node.module.partition(".")[0])
    distributions = packages_distributions()
    third_party_names = module_names - sys.stdlib_module_names - {"simstudy"}
    assert {distributions[name][0].lower().replace("_", "-") for name in third_party_names} <= declared_names


@pytest.mark.parametrize("command", ["run", "summary", "validate data.csv", "replay steyerberg2001"])
def test_command_without_required_argument_gives_usage_error(command):
    result = invoke_cli(*command.split())
    assert result.exit_code == 2
    assert "Missing" in result.stderr
