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
    index
""")
START = _set("start starting starts starttime from begin beginning van von debut inicio beginn")
END = _set("end ending ends endtime to until till tot bis fin ende stop finish")
UPDATED = _set("updated update modified revised revision corrected changed")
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
    import imported imports afname bezug delivered forward soutirage purchased
""")
TARIFF = _set("peak offpeak shoulder day night dag nacht t1 t2 hp hc ht nt normal low high gc cl controlled")
EXPORT = _set("""
    export exported exports injectie injection einspeisung received reverse feed feedin teruglevering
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
        text = unicodedata.normalize("NFKD", self.text).encode("ascii", "ignore").decode()
        if text.isalnum() and text[-1].isdigit() and not any(map(str.islower, text)):
            return [text.lower()]  # Most likely one of a wide table's thousands of IDs.
        text = re.sub(r"(?i)kwh ?(/|per) ?h(our|r)?\b", " kw ", text)
        text = re.sub(r"(?i)kilowatt[ _-]?hours?", " kwh ", text)
        text = re.sub(r"(?i)watt[ _-]?hours?", " wh ", text)
        text = re.sub(
            r"(?i:k?varh|kvah|kwh|mwh)|[kK]VA[rR]?|[kK]W(?![a-z])", lambda unit: f" {unit[0].lower()} ", text
        )
        return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())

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


@lru_cache(maxsize=1 << 16)
def name(text: str) -> Name:
    return Name(text)
