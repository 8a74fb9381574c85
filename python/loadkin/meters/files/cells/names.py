"""What the names of columns, units and channels mean, in English and the commoner European exports."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple


class Unit(NamedTuple):
    name: str
    in_kilo: float
    """How many of it make a kWh or a kW."""
    power: bool


UNITS = {
    name.lower(): Unit(name, in_kilo, not name.endswith("h"))
    for name, in_kilo in {"kWh": 1, "Wh": 1e3, "MWh": 1e-3, "kW": 1, "W": 1e3, "MW": 1e-3}.items()
}
UNITS |= {"watt": UNITS["w"], "watts": UNITS["w"], "kilowatts": UNITS["kw"]}
_HOUR = r"[ _.*\u00b7\u22c5-]{0,3}h(?:ours?|rs?)?(?![a-z0-9])"
UNIT_SUFFIX = rf"[ _-]*[(\[]?(?<![a-z])(?:[km]?w|(?:kilo|mega)?watts?)(?:{_HOUR})?[)\]]?$"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The earlier name wins: a supply point outlives its meters, and a customer may have several.
_METER_NAMES = """
    meterid ean mpan mpancore nmi prm pdl pod cups icp esiid gsrn lclid malo zahlpunkt meteringpoint
    meterpoint usagepoint servicepoint supplypoint meter smartmeter msn serial zahler compteur contador
    device sensor household house home dwelling site building premise premises customer consumer client
    account user unique item id
"""
_METERS = _METER_NAMES.split()
_ID = r"(?:identifier|identifiant|id|number|nummer|num|no|nr|reference|ref|code|serial|key|name)"
_ID_AFFIX = re.compile(rf"^{_ID}(?=.)|(?<=.){_ID}+$")
TIME = _set("""
    timestamp datetime date time ts tstp dt ds day datum tijd tijdstip horodate horodatage zeit
    zeitstempel zeitpunkt uhrzeit fecha hora heure jour data ora start end from to at utc gmt period
    interval epoch hour van tot von bis debut fin begin starttime endtime readingtime readtime localtime
    index eind einde
""")
START = _set("start starting starts starttime from begin beginning van von debut inicio beginn")
END = _set("end ending ends endtime to until till tot bis fin ende eind einde hasta slut stop finish")
UPDATED = _set("updated update modified revised revision corrected changed")
_EDGE = "ending|ende|end|einde|eind|slut|stop|starting|start|beginning|beginn|begin|from|to|utc|gmt"
_PIECE = re.compile(
    f"{_EDGE}|timestamp|time|date|datum|tijdstip|tijd|tid|zeitpunkt|zeit|intervall?|period(?:e(?!nd))?|hour|local|"
    "reading|read|usage|valid|dttm|dt|ts"
)
"""What names such as ENDDATETIME and Eindtijd are made of."""
ISSUED = _set("issued issue run init reference published")
CLERICAL = UPDATED | _set("created received loaded inserted exported ingested installed installation issued")
UTC = _set("utc gmt zulu")
UNIT_COLUMN = _set("unit units uom unitofmeasure unitofmeasurement eenheid unite einheit unidad")
CHANNEL_COLUMN = _set(
    "channel register direction flow flowdirection suffix consumptioncategory obis richting"
)
KIND_COLUMN = _set("type fuel commodity service utility medium measurement measure quantity category")
VALUE = _set("""
    value values val y consumption consumed usage use used energy load demand power reading read volume
    quantity qty amount electricity elec net verbruik verbrauch wert valeur consommation consumo valor
    puissance leistung energie energia
""")
FILLER = _set("""
    hh per half hour hourly halfhourly interval active real mean avg average total in meter of the
    electric electrical general supply grid from to
""")
IMPORT = _set("""
    import imported imports imp afname bezug delivered forward soutirage purchased
""")
TARIFF = _set("""
    peak offpeak shoulder day night dag nacht dal piek normaal t1 t2 t3 hp hc ht nt normal low high gc cl
    controlled
""")
EXPORT = _set("""
    export exported exports exp injectie injection einspeisung received reverse feed feedin teruglevering
    returned sold
""")
GENERATION = _set("generation generated production produced solar pv gg erzeugung opwek")
TOTALS = _set("cumulative cumul register index zahlerstand meterstand odometer")
NOT_LOAD = _set("""
    gas water heat therm therms m3 ccf mj reactive reactief apparent kvarh varh kvar var kvah kva va vah
    voltage volts volt current amps frequency hz factor cost price rate charge eur gbp usd aud co2 carbon
    temperature temp celsius humidity capacity postcode zip
""")


@dataclass(frozen=True)
class Name:
    text: str

    @cached_property
    def words(self) -> list[str]:
        text = self.text if self.text.isascii() else re.sub("[\u2212\u2013]", "-", self.text)
        text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        if text.isalnum() and text[-1].isdigit() and not any(map(str.islower, text)):
            return [text.lower()]  # Most likely one of a wide table's thousands of IDs.
        text = re.sub(r"(?i)kwh ?(/|per) ?h(our|r)?\b", " kw ", text)
        # kW/h is no unit, and is written for either.
        text = re.sub(r"(?i)kw ?/ ?h(our|r)?\b", " value ", text)
        text = re.sub(r"(?i)(?:(k)ilo|(m)ega)?[ -]?watts?" + _HOUR, r" \1\2w-h ", text)
        text = re.sub(r"(?i)([km]w|(?<![a-z])w)" + _HOUR, lambda unit: f" {unit[1].lower()}h ", text)
        text = re.sub(
            r"(?i:k?varh|kvah|kwh|mwh)|[kK]VA[rR]?|[kK]W(?![a-z])", lambda unit: f" {unit[0].lower()} ", text
        )
        if "wh" in text.lower() and not re.search(r"(?i)/|per", text):
            text = re.sub(r"(?i)(?:rate|tariff|tarief)[ _]?([123])(?!\d)", r" t\1 ", text)
        words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Import|Export)", " ", text).lower())
        return [piece for word in words for piece in _pieces(word)]

    def has(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.words)

    def is_one_of(self, words: frozenset[str]) -> bool:
        whole = "".join(self.words)
        return whole in words or _ID_AFFIX.sub("", whole) in words

    @cached_property
    def unit(self) -> Unit | None:
        return next((UNITS[word] for word in reversed(self.words) if word in UNITS), None)

    @cached_property
    def meter_rank(self) -> int | None:
        """How surely this names a column of meter IDs: 0 is surest."""
        whole = "".join(self.words)
        bare = _ID_AFFIX.sub("", whole)
        return next((_METERS.index(name) for name in (whole, bare) if name in _METERS), None)

    @cached_property
    def is_value(self) -> bool:
        return (self.unit is not None or self.has(VALUE | IMPORT | EXPORT | GENERATION)) and not self.has(
            NOT_LOAD
        )

    @cached_property
    def is_only_value(self) -> bool:
        """It names a quantity and nothing else, so it is no meter's ID."""
        known = VALUE | IMPORT | EXPORT | GENERATION | TOTALS | FILLER | UNITS.keys()
        return self.is_value and known.issuperset(self.words)

    @cached_property
    def is_tariff(self) -> bool:
        """It names the energy of one tariff, such as `Import T1 kWh`, and no meter."""
        known = VALUE | IMPORT | EXPORT | TOTALS | FILLER | TARIFF | UNITS.keys() | {"on", "off", "tariff"}
        return self.has(TARIFF) and known.issuperset(self.words) and not (self.unit and self.unit.power)

    @cached_property
    def flow(self) -> Literal["import", "export", "other"] | None:
        """Which way a channel of this name counts, if the name says."""
        whole = "".join(self.words)
        if self.has(NOT_LOAD) or re.fullmatch(r"[qk]\d|r[ie]|(10)?[34][89]\d", whole):
            return "other"
        if "net" in self.words:
            return None
        if self.has(EXPORT | GENERATION) or re.fullmatch(r"b\d|ae|(10)?2[89]0", whole) or "A-" in self.text:
            return "export"
        if (
            self.has(IMPORT | TARIFF | VALUE)
            or re.fullmatch(r"e\d|ai|(10)?1[89]0", whole)
            or "A+" in self.text
        ):
            return "import"
        return None


def _pieces(word: str) -> list[str]:
    pieces = _PIECE.findall(word)
    glued = "".join(pieces) == word and any(re.fullmatch(_EDGE, piece) for piece in pieces)
    return pieces if glued else [word]


@lru_cache(maxsize=1 << 16)
def name(text: str) -> Name:
    return Name(text)
