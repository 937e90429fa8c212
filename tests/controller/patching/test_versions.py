"""A packed file must judge a bundle's `requires` as the controller does."""

import itertools

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from inferfleet.controller.bundle.blobs import Blobs
from inferfleet.controller.bundle.delivery import supplier
from inferfleet.host.patch.versions import in_range

ENDINGS = ["", ".dev1", "a1", "-RC.2", "rc2.dev0", "rc2.post1", "-1", ".post2", ".post1.dev3", "+corex.3.2.3", "rc2+x"]
VERSIONS = [
    *map("".join, itertools.product(["0.6", "0.6.0", "0.6.3", "0.10"], ENDINGS)),
    "1!0.6",
    "v0.6",
    "0",
    "nightly",
]


def test_the_answers_are_those_of_packaging():
    specs = ["", ">=0.6,<0.7", "===0.6.3"]
    for sign, bound in itertools.product(["==", "!=", "~=", "<", "<=", ">", ">="], [*VERSIONS, "0.6.*", "0.6.0.*"]):
        try:
            specs.append(str(SpecifierSet(sign + bound)))
        except InvalidSpecifier:
            continue
    controllers = supplier(Blobs).in_range
    assert len(specs) > 250
    assert [case for case in itertools.product(VERSIONS, specs) if in_range(*case) != controllers(*case)] == []
