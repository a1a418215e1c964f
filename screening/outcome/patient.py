"""Who a patient is. An ID alone does not say: sites reuse placeholders such as 0000, and cameras mistype."""

import hashlib
import json
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

from screening.results import Identity

MOST_SPELLINGS = 50
"""An ID with more different headers than this is a placeholder, and only equal headers are one patient's."""


def folded(text: str) -> str:
    """The text's letters and digits, without the case, accents and separators in which devices and typists differ."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold()).translate(_STROKED)))


_STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
"""Letters that Unicode does not take apart."""


def person_of(identity: Identity) -> Identity:
    """The identity without its study."""
    return Identity(identity.patient_id, identity.issuer, identity.patient_name, identity.birth_date, identity.sex)


def names_several_patients(identities: Sequence[Identity]) -> bool:
    """Whether one study's headers disagree. IDs must be equal; anything else may be missing, but not different."""
    return any(
        one.patient_id != other.patient_id
        or _differ(one.issuer, other.issuer)
        or _differ(folded(_name(one)), folded(_name(other)))
        or _bodies_differ(one, other)
        for one, other in combinations(set(map(person_of, identities)), 2)
    )


def same_patient(one: Identity, other: Identity) -> bool:
    """Whether two visits have the same ID and issuer, and nothing says that they are two people's.

    A family name may change between visits, if the given name and the birth date are the same.
    """
    if not one.patient_id or (one.patient_id, one.issuer) != (other.patient_id, other.issuer):
        return False
    if _bodies_differ(one, other):
        return False
    fewer, more = sorted((_words(_name(one)), _words(_name(other))), key=len)
    if fewer <= more or folded(_name(one)) == folded(_name(other)):
        return True
    return bool(one.birth_date and other.birth_date and _given_name(one)) and _given_name(one) == _given_name(other)


def is_someone_else(old: Identity, new: Identity) -> bool:
    """Whether a corrected header names another person. A merge, which changes only the ID, does not."""
    merged = replace(old, patient_id=new.patient_id, issuer=new.issuer)
    return bool(old.patient_id and new.patient_id) and not same_patient(merged, new)


def patient_keys(people: Collection[Identity]) -> dict[Identity, str]:
    """Give a key to each of the headers that share an ID. Equal keys are one patient's.

    Two headers get one key if they fit exactly the same others. So one that could be either of two people's is
    joined to neither.
    """
    if len(people) > MOST_SPELLINGS:
        return {person: _key(person) for person in people}
    fits = {one: frozenset(other for other in people if same_patient(one, other)) for one in people}
    return {one: min(_key(other) for other in fits[one] if fits[other] == fits[one]) for one in people}


def traits_of(identity: Identity) -> list[str]:
    """What tells a person from others with the same ID, once all else of them has been erased."""
    name, born = folded(_name(identity)), identity.birth_date
    return [f"name {name}" * bool(name) or "nameless"] + [f"born {born} {_given_name(identity)}"] * bool(born)


def _key(person: Identity) -> str:
    fields = [person.patient_id, person.issuer, person.patient_name, str(person.birth_date), person.sex]
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:32]


def _bodies_differ(one: Identity, other: Identity) -> bool:
    return _differ(one.birth_date, other.birth_date) or {one.sex.upper(), other.sex.upper()} == {"F", "M"}


def _differ(one: object, other: object) -> bool:
    return bool(one and other) and one != other


def _name(identity: Identity) -> str:
    """The first of the scripts that the name is written in."""
    return identity.patient_name.lstrip("=").partition("=")[0]


def _words(name: str) -> set[str]:
    return set(map(folded, name.replace("^", " ").split())) - {""}


def _given_name(identity: Identity) -> str:
    return folded(_name(identity).partition("^")[2].partition("^")[0])
