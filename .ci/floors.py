"""Print the lowest version of each dependency that pyproject.toml allows, as requirements for pip."""

import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirement in map(Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())):
    for bound in requirement.specifier:
        if bound.operator == ">=":
            extras = f"[{','.join(requirement.extras)}]" if requirement.extras else ""
            print(f"{requirement.name}{extras}=={bound.version}")
