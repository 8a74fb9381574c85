"""What the name of a column, or the text of a label, means. The words are in words.toml."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

from loadkin.meters.files.units import weather_unit

KNOWN = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
NOT_LOAD, OF_LOAD = "reactive measure other", "value import export generation totals filler"
_METERS = " ".join(KNOWN[topic] for topic in ("supply_point", "device", "place")).split()
_UNITS = {unit.lower(): unit for unit in ("kWh", "Wh", "MWh", "kW", "W", "MW")}
_UNITS |= {"watt": "W", "watts": "W", "kilowatts": "kW"}
_HOUR = r"[ _.*\u00b7\u22c5-]{0,3}h(?:ours?|rs?)?(?![a-z0-9])"
_SPLIT = r"(?-i:[kmK]|(?<=[(\[])M)[ _](?=[Ww]h?(?![a-z]))"
"""The prefix of a unit that a program has split into words, as in `energy_k_wh`."""
_WATTS = rf"(?:(?:{_SPLIT}|[km])?w|(?:kilo|mega)?watts?)(?:{_HOUR})?"
UNIT_SUFFIX = rf"[ _-]*[(\[\uff08]?(?<![a-z]){_WATTS}[)\]\uff09]?"
_OTHER_UNIT = re.compile(r"[(\[](?:V|%|°[CF]?|m³)[)\]]|[€£$]|/ ?m[2²]|(?:\S|\b\w{1,4} )/ ?(?i:[km]wh)")
_ID = r"(?:identifier|identifiant|id|number|nummer|num|no|nr|reference|ref|code|serial|key|name)"
_ID_AFFIX = re.compile(rf"^{_ID}(?=.)|(?<=.){_ID}+$")
_PIECE = re.compile("|".join(f"{KNOWN['edge']} {KNOWN['time_part']}".split()))


@cache
def words(topics: str) -> frozenset[str]:
    """Of the topics in words.toml, whose keys are given with spaces between."""
    return frozenset(word for topic in topics.split() for word in KNOWN[topic].split())


@dataclass(frozen=True)
class Name:
    text: str

    @cached_property
    def words(self) -> list[str]:
        text = self.text if self.text.isascii() else re.sub("[\u2212\u2013]", "-", self.text)
        text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        if text.isalnum() and text[-1].isdigit() and not any(map(str.islower, text)):
            return [text.lower()]  # Most likely one of a wide table's thousands of IDs.
        text = re.sub(r"(?<![^ _])K[ _]Wh?\b", " value ", text)  # Either kWh, or the Wh of a block K.
        text = re.sub(f"(?<![A-Za-z0-9]){_SPLIT}", lambda prefix: prefix[0][0], text)
        text = re.sub(r"(?i)from[ _]?grid", " import ", re.sub(r"(?i)to[ _]?grid", " export ", text))
        text = re.sub(r"(?i)heat[ _-]?pump|water[ _-]?heater|hot[ _-]?water", " appliance ", text)
        text = re.sub(r"(?i)kwh ?(/|per) ?h(our|r)?\b", " kw ", text)
        text = re.sub(r"(?i)kw ?/ ?h(our|r)?\b", " value ", text)  # No unit, and written for either.
        text = re.sub(r"(?i)(?:(k)ilo|(m)ega)?[ -]?watts?" + _HOUR, r" \1\2w-h ", text)
        text = re.sub(r"(?i)([km]w|(?<![a-z])w)" + _HOUR, lambda unit: f" {unit[1].lower()}h ", text)
        units = r"(?i:k?varh|kvah|kwh|mwh)|[kK]VA[rR]?|[kK]W(?![a-z])"
        text = re.sub(units, lambda unit: f" {unit[0].lower()} ", text)
        if "wh" in text.lower() and not re.search(r"(?i)/|per", text):
            text = re.sub(r"(?i)(?:rate|tariff|tarief)[ _]?([123])(?!\d)", r" t\1 ", text)
        found = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Import|Export)", " ", text).lower())
        return [piece for word in found for piece in _pieces(word)]

    @cached_property
    def whole(self) -> str:
        return "".join(self.words)

    def has(self, topics: str) -> bool:
        return not words(topics).isdisjoint(self.words)

    def has_only(self, topics: str, more: str = "") -> bool:
        return words(topics).issuperset(set(self.words).difference(more.split()))

    def is_one_of(self, topics: str) -> bool:
        return self.whole in words(topics) or _ID_AFFIX.sub("", self.whole) in words(topics)

    @cached_property
    def unit(self) -> str | None:
        return next((_UNITS[word] for word in reversed(self.words) if word in _UNITS), None)

    @property
    def is_unit(self) -> bool:
        """Of anything, as in a row of units."""
        of_load = self.unit and (len(self.words) == 1 or re.search(r"\S/|^\S{1,4} /", self.text))
        return bool(self.text in ("-", "$", "€", "£") or of_load or weather_unit(self.text))

    @cached_property
    def is_timely(self) -> bool:
        says_time = self.has("time updated clerical") and self.whole != "index"
        return says_time and not self.unit and self.meter_rank is None

    @property
    def is_place(self) -> bool:
        """Or a long code. Either is a meter's name sooner than a channel's."""
        return self.has("device place where") or bool(re.search(r"\d{4}", self.text))

    @property
    def is_end(self) -> bool:
        return self.has("end") and not self.has("start")

    @cached_property
    def meter_rank(self) -> int | None:
        """How surely this names a column of meter IDs: 0 is surest."""
        forms = self.whole, _ID_AFFIX.sub("", self.whole)
        return next((_METERS.index(form) for form in forms if form in _METERS), None)

    @cached_property
    def is_not_load(self) -> bool:
        return self.has(NOT_LOAD) or bool(_OTHER_UNIT.search(self.text))

    @cached_property
    def is_value(self) -> bool:
        return bool(self.unit or self.has("value import export generation")) and not self.is_not_load

    @cached_property
    def is_only_value(self) -> bool:
        """It names a quantity and nothing else, so it is no meter's ID."""
        return self.is_value and self.has_only(OF_LOAD)

    @property
    def has_unknown_subject(self) -> bool:
        """Beside a unit, it says only what the vocabulary lacks. `words` leaves other scripts out."""
        unknown = not self.has_only(OF_LOAD) or any(c.isalpha() and not c.isascii() for c in self.text)
        return unknown and not self.has("value import export generation tariff")

    @cached_property
    def is_tariff(self) -> bool:
        """It names the energy of one tariff, such as `Import T1 kWh`, and no meter."""
        is_energy = self.has("tariff") and (self.unit or "h").endswith("h")
        return is_energy and self.has_only("value import export totals filler tariff", "on off tariff 1 2 3")

    @cached_property
    def flow(self) -> Literal["import", "export", "ignore"] | None:
        """Which way a channel of this name counts, if the name says."""
        if self.is_not_load or re.fullmatch(r"[qk]\d|r[ie]|(10)?[34][89]\d", self.whole):
            return "ignore"
        out = self.has("export generation") or re.fullmatch(r"b\d|ae|(10)?2[89]0", self.whole)
        into = self.has("import tariff value") or re.fullmatch(r"e\d|ai|(10)?1[89]0", self.whole)
        if "net" in self.words:
            return None
        return "export" if out or "A-" in self.text else "import" if into or "A+" in self.text else None

    @property
    def sign(self) -> str:
        return "export" if self.flow == "export" else "import" if self.has("import") else "net"


def _pieces(word: str) -> list[str]:
    """Of a name such as ENDDATETIME or Eindtijd, which has an edge or a clock among them."""
    pieces = _PIECE.findall(word)
    return pieces if "".join(pieces) == word and words("edge").intersection(pieces) else [word]


name = lru_cache(maxsize=1 << 16)(Name)
