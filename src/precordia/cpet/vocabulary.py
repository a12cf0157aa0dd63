"""The one table of what carts call things. A new cart or language needs words here, and no code."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from precordia.cpet.data import EXERCISE, RECOVERY, REST, WARMUP


@lru_cache(maxsize=4096)
def key_of(text: str) -> str:
    """A name or unit without case, accents and punctuation: V̇O₂ [L·min⁻¹] is 'vo2lmin1'."""
    return re.sub(r"[^\w%]|[_ʼ]", "", unicodedata.normalize("NFKD", text).casefold())  # noqa: RUF001


def _words(meanings: Mapping[str, float]) -> dict[str, float]:
    return {word: meaning for words, meaning in meanings.items() for word in words.split()}


@dataclass(frozen=True)
class Quantity:
    """`names` are keys, the most certain first. `units` turn a value into the unit of `column`.

    The median of a real test lies within `typical`, which no two units of a quantity can both satisfy.
    """

    column: str
    names: str
    units: Mapping[str, float]
    typical: tuple[float, float] | None = None


CLOCKS = "hhmmss hmmss hhmmssz hhmmssms hmmssms hhmmsszzz mmss mss minsec minsek mins hms"
LITRES_A_MINUTE, MILLILITRES_A_MINUTE = "lmin lmin1 lm lpm lpermin l", "mlmin mlmin1 mlm mlpermin ml"
TIME_UNITS = _words({f"s sec secs second seconds sek {CLOCKS}": 1, "min minute minutes minuten": 60, "ms": 1e-3})
GAS_UNITS = _words({LITRES_A_MINUTE: 1000, MILLILITRES_A_MINUTE: 1})
RATE_UNITS = _words({"bpm 1min min1 min permin bmin brmin smin lpm beatsmin breathsmin rpm": 1})
VOLUME_UNITS = _words({"l": 1, "ml": 1e-3})
BREATH_UNITS = _words({"s sec": 1, "ms": 1e-3})
PRESSURE_UNITS = _words({"mmhg torr": 1, "kpa": 7.50062})

# By the name that a mapping uses.
QUANTITIES = {
    "time": Quantity("time_s", "t time elapsedtime elapsed testtime zeit tid tijd temps tiempo tempo", TIME_UNITS),
    "vo2": Quantity(
        "vo2_ml_min",
        "vo2 vo2abs vo2absolute vo2absolut vo21 vo22 vo2i oxygenuptake sauerstoffaufnahme",
        GAS_UNITS,
        (100, 7000),
    ),
    "vco2": Quantity(
        "vco2_ml_min",
        "vco2 vco2abs vco2absolute vco2absolut vco21 vco22 vco2i co2output kohlendioxidabgabe",
        GAS_UNITS,
        (80, 8000),
    ),
    "ve": Quantity(
        "ve_l_min",
        "ve vei minuteventilation ventilation amv atemminutenvolumen",
        _words({LITRES_A_MINUTE: 1, MILLILITRES_A_MINUTE: 1e-3}),
        (3, 250),
    ),
    "hr": Quantity("hr_bpm", "hr hf heartrate herzfrequenz fc puls pulse hri", RATE_UNITS, (30, 230)),
    "rr": Quantity("rr_per_min", "bf rf af rr fr rfi breathingrate respiratoryrate atemfrequenz", RATE_UNITS, (3, 90)),
    "vt": Quantity("vt_l", "vtex vt vte vex tidalvolume azv", VOLUME_UNITS, (0.1, 6)),
    "vtin": Quantity("vtin_l", "vtin vti vin iv", VOLUME_UNITS, (0.1, 6)),
    "peto2": Quantity("peto2_mmhg", "peto2 peto2i peo2", PRESSURE_UNITS, (50, 140)),
    "petco2": Quantity("petco2_mmhg", "petco2 petco2i etco2 peco2", PRESSURE_UNITS, (12, 70)),
    "spo2": Quantity("spo2_pct", "spo2 o2sat sato2 saturation sao2", _words({"% pct percent": 1}), (50, 100)),
    # These three serve only to work out VE.
    "ti": Quantity("", "ti tin tinsp", BREATH_UNITS, (0.2, 10)),
    "te": Quantity("", "te tex texp", BREATH_UNITS, (0.2, 10)),
    "ttot": Quantity("", "ttot", BREATH_UNITS, (0.4, 20)),
    "vo2kg": Quantity(
        "vo2_ml_kg_min",
        "vo2kg vo2rel vo2relative vo2perkg vo2",
        _words({"mlkgmin mlminkg mlkgm mlkg1min1 mlmin1kg1": 1}),
        (2, 95),
    ),
    "power": Quantity(
        "power_w",
        "power load load1 workload workrate wr work watts watt leistung last p",
        _words({"w watt watts": 1, "kpmmin kpmmin1 kpm kgmmin kgmmin1 kgm": 9.80665 / 60}),
    ),
    # Only its rise and fall are used, so it stays in the file's own unit.
    "speed": Quantity("speed", "speed geschwindigkeit geschw v vitesse velocidad", _words({"kmh kph kmt mph ms": 1})),
    "grade": Quantity("grade_percent", "grade elev elevation incline steigung steig pente", _words({"% percent": 1})),
    "phase": Quantity("phase", "phase fase stage marker event", {}),
}
REQUIRED = ("time", "vo2", "vco2", "ve")
# What stands in for a column of VE.
VE_FROM = [(volume, *timing) for volume in ("vt", "vtin") for timing in (("rr",), ("ti", "te"), ("ttot",))]
GAS_CONDITIONS = re.compile("stpd|btps")

PHASE_WORDS = _words(
    {
        "rest resting baseline ruhe repos reposo riposo hvile rust": REST,
        "warmup unloaded reference referenz aufwarmen aufwarm erwarmung echauffement calentamiento": WARMUP,
        "exercise test ramp stage work belastung belastungs last effort exercice ejercicio esercizio": EXERCISE,
        "recovery cooldown erholung erholungs nachbelastung recuperation recuperacion recupero herstel": RECOVERY,
    }
)

# What a preamble says of the subject and the test: labels, and the units of their values.
FACTS: dict[str, tuple[str, Mapping[str, float]]] = {
    "age": ("age alter alder edad eta leeftijd", _words({"y yr yrs year years jahre j ans": 1})),
    "height": (
        "height grosse groesse korpergrosse taille altura altezza",
        _words({"cm": 1, "m": 100, "in inch inches": 2.54}),
    ),
    "weight": (
        "weight mass bodymass gewicht korpergewicht poids peso vekt",
        _words({"kg kgs": 1, "lb lbs pounds": 0.45359237}),
    ),
    "sex": ("sex gender geschlecht sexe sexo sesso", {}),
    "ergometer": ("ergometer exercisedevice device belastungsgerat", {}),
    "fev1": ("fev1 vems", _words({"l": 1, "ml": 0.001})),
    "mvv": ("mvv", _words({"lmin": 1})),
    "btps": ("stpdtobtps", {}),
    "born": ("dob dateofbirth birthdate birthday born geburtsdatum geburtstag datedenaissance", {}),
    "tested": ("testdate dateoftest date starttime datum testdatum startzeit", {}),
}
# Where these labels are in use, so are kilograms.
METRIC_LABELS = ("gewicht", "korpergewicht", "poids", "peso", "vekt")
# Over a column of a spirometry table that holds no measurement.
REFERENCE_HEADING = re.compile(r"%?(pred(icted)?|ref(erence)?|soll|lln|theo(rique)?|zscore)%?")
FACT_WORDS = {
    "sex": dict.fromkeys(("f", "female", "woman", "w", "weiblich", "frau", "femme", "feminin", "mujer"), "female")
    | dict.fromkeys(("m", "male", "man", "mannlich", "maennlich", "mann", "homme", "masculin", "hombre"), "male"),
    "ergometer": dict.fromkeys(("cycle", "bike", "bicycle", "cycleergometer", "fahrrad", "fahrradergometer"), "cycle")
    | dict.fromkeys(("treadmill", "laufband"), "treadmill"),
}
# A label whose value identifies the patient. No message quotes a row of the preamble that has one.
PERSONAL_LABEL = re.compile(r"name|^(pre)?nom|navn|patient|subject|birth|born|geb|^dob|^id|naissance")
