"""What the name of a column, channel or variable says about it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


SECONDS_PER_UNIT = {
    spelling: seconds
    for seconds, spellings in {
        1.0: "s sec secs second seconds sek sekunden",
        1e-3: "ms msec millisec millis millisecond milliseconds",
        1e-6: "us μs usec microsec micros microsecond microseconds",
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        60.0: "min mins minute minutes",
        3600.0: "h hour hours",
    }.items()
    for spelling in spellings.split()
}
TIME = _vocabulary("t ts time times timer timestamp timestamps stamp datetime elapsed epoch unix zeit temps tiempo")
COUNTER = _vocabulary("index idx n no nr num number sample frame count counter row seq nseq packet unnamed")
# The first that fits a name is its kind. "other" is any signal that Precordia has no use for.
SIGNALS = {
    "ecg": re.compile(r"\b(e[ck]g|electrocardio\w*|mlii|lead i+|ii|iii|av[rlf])\b"),
    "motion": re.compile(r"\b[xyz]?(acc|accl|accel\w*?|imu)[xyz]?\b"),
    "other": re.compile(
        r"\b(eeg|emg|eog|eda|gsr|abp|art|bp|cvp|pap|rsp|resp|respirat\w+|flow|gyro\w*|temp|temperature|ambient"
        r"|impedance|inductance|(thora|abdom)\w* pleth\w*)\b"
    ),
    "ppg": re.compile(r"pleth|ppg|bvp|blood volume pulse|(pulse|spo|sao|ox) ?wave|optical"),
    "bcg": re.compile(r"bcg|ballisto|piezo|pvdf"),
}
# Other signals too, unless the name goes on to say which: `Chin` is a muscle, and `Chin PPG` is not.
OTHER_IF_BARE = _vocabulary(
    "co etco battery thorax thor abdomen abdo abd airflow nasal snore snoring chin position sound"
)
COLOURS = _vocabulary("red green blue ir infrared nir")
AXIS = re.compile(r"acc\w*? ?(?:\w+ )*?([xyz])\b|\b([xyz]) ?acc|(?:^|imu )a ?([xyz])\b")
DERIVED = _vocabulary("filtered filt clean cleaned smooth smoothed norm normalized normalised detrended rate")
BOOKKEEPING = _vocabulary(
    "id patient subject label marker event trigger status flag quality sqi peaks date note notes comment version "
    "reliability length accuracy"
)
# Numbers that a device works out from the waveform. Plain "hr" is not here: HeartPy gives that name to the waveform.
READINGS = re.compile(r"\b(bpm|ibi|rri?|ppi|nn|intervals?|hrv|(heart|pulse) ?rates?)\b")
SATURATION = _vocabulary("spo sao")
RATE = re.compile(
    r"\b(fs|fsample|sfreq|srate|sr|fps|odr|(sampl(e|ing)|frame) ?(rate|freq[a-z]*))\b|\b(rate|freq[a-z]*|hz)( hz)?$"
)
# Words beside a rate that do not say which sensor it belongs to.
ANY_SENSOR = _vocabulary(
    "hz in log logging nominal output data signal sig raw adc rec recording acq acquisition device"
)
CART_GASES = re.compile(r"\bv['\u2019\u0307]?\s?(c?)o[2\u2082]", re.IGNORECASE)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The runs of letters in a name, in lower case: `sensorTime_1 [ns]` gives sensor, time, ns."""
    return tuple(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()))


@lru_cache(maxsize=4096)
def phrase(name: str) -> str:
    return " ".join(words(name))


def without_unit(name: str) -> str:
    return re.sub(r"[(\[][^()\[\]]*[)\]]$", "", name).rstrip()


def seconds_per_unit(label: str) -> float | None:
    spellings = re.sub(r"\b(milli|micro|nano) (?=sec)", r"\1", phrase(label)).split()
    return next((SECONDS_PER_UNIT[word] for word in reversed(spellings) if word in SECONDS_PER_UNIT), None)


@lru_cache(maxsize=4096)
def signal_kinds(text: str) -> tuple[str, ...]:
    kinds = tuple(kind for kind, pattern in SIGNALS.items() if pattern.search(phrase(text)))
    return ("other",) if not kinds and OTHER_IF_BARE.intersection(words(text)) else kinds


def signal_kind(name: str) -> str | None:
    """The key of `SIGNALS` that a name stands for."""
    return next(iter(signal_kinds(name)), None)


@lru_cache(maxsize=4096)
def names_time(name: str) -> bool:
    """`time` and `ms` do; `ppg(t)` does not, and neither does `s1`."""
    return bool(TIME.intersection(words(without_unit(name)))) or name.casefold().strip("[]()") in SECONDS_PER_UNIT


def motion_axis(name: str) -> str | None:
    """The axis of an accelerometer's channel, as in `acc_x`, `AccY` or `az`; "" if it names none."""
    if match := AXIS.search(phrase(name)):
        return "".join(match.groups(""))
    return "" if "acc" in phrase(name) and signal_kinds(name) == ("motion",) else None


def names_counter(name: str) -> bool:
    return bool(words(name)) and COUNTER.issuperset(words(name))


def names_rate(name: str) -> bool:
    return RATE.search(phrase(name)) is not None and not re.search(r"\d ?hz", name, re.IGNORECASE)


@lru_cache(maxsize=4096)
def names_readings(label: str) -> bool:
    """`SpO2` does, and `SpO2 Pleth` does not."""
    is_saturation = bool(SATURATION.intersection(words(label))) and signal_kind(label) != "ppg"
    return is_saturation or READINGS.search(phrase(label)) is not None


def names_cart_export(text: str) -> bool:
    """Whether a file's first lines name oxygen uptake and carbon dioxide output, and no waveform."""
    if "O" not in text and "o" not in text:
        return False
    gases = {carbon.lower() for carbon in CART_GASES.findall(text.replace("_", " "))}
    return len(gases) == 2 and not any(SIGNALS[kind].search(text.lower()) for kind in ("ppg", "bcg"))


def rate_of(name: str, rates: Iterable[tuple[str, float]], names: Sequence[str]) -> float | None:
    """A channel's rate among those that a file states, or None if none is clearly its own.

    One named after the channel (`ppg_fs`) goes before one named after nothing (`Fs`), and one within the channel's
    struct before one outside. A rate named after anything else (`imu_fs`) is not the channel's.
    """
    ranked: dict[tuple[bool, int], set[float]] = {}
    for label, rate_hz in rates:
        parent, _, leaf = label.rpartition(".")
        within = [other for other in names if parent and re.match(rf"{re.escape(parent)}([. ]|$)", other)]
        if within and name not in within:
            continue
        owners = set(RATE.sub("", phrase(leaf)).split()) - ANY_SENSOR
        owners |= {word for word in words(parent) if not within and names_sensor(word)}
        kinds = {signal_kind(word) for word in owners} - {None, "other"}
        is_for_unnamed = signal_kind(name) is None and kinds & {"ppg", "bcg"} - set(map(signal_kind, names))
        if not owners or owners <= set(words(name)) or signal_kind(name) in kinds or is_for_unnamed:
            ranked.setdefault((bool(owners), len(parent) if within else 0), set()).add(rate_hz)
    best = ranked[max(ranked)] if ranked else set()
    return best.pop() if len(best) == 1 else None


def names_sensor(word: str) -> bool:
    return bool(signal_kind(word)) or names_readings(word) or word in ("hr", "heart", "motion", "video", "audio")
