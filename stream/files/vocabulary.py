"""What agencies call things. These words raise doubts and shape advice."""

import re
import unicodedata


def _any_of(words: str) -> re.Pattern[str]:
    """Matches a whole word of a `folded` name. Chinese and Japanese leave no gaps to go by."""
    choices = (rf"\b{word}\b" if word.isascii() else word for word in words.split())
    return re.compile("|".join(choices))


STOP = _any_of(
    r"stops? stations?\w* estac\w+ parad\w+ paragem fermata stazione arret gare haltestelle "
    r"bahnhof halte hallplats przystanek durak istasyon 站 駅 역"
)
TIME = _any_of(r"\w*time\w* \w*date hours? day hora fecha data ora heure jour datum zeit stunde")
OF_A_DAY = _any_of(r"\w*date day fecha data jour datum hours peak first last updated")
RIDERS = _any_of(
    r"ridership riders rides passengers? pax counts? total taps validat\w+s validac\w+ trips "
    r"journeys volume traffic footfall patronage pasajeros passageiros passeggeri viajeros viajes "
    r"afluencia voyageurs fahrgaste reizigers 客流 人数"
)
ENTRIES = _any_of(
    r"entry entries enter boardings? ons entradas? entrees? einsteiger embarques? "
    r"subidas? montees? 进站 進站 入站 乗車 승차"
)
EXITS = _any_of(
    r"exits? alightings? offs salidas? saidas? sorties? aussteiger desembarques? bajadas? "
    r"descentes? 出站 降車 하차"
)
DESTINATION = _any_of(r"dest\w* to ziel\w*")
OVER_A_DAY = _any_of(r"week(ly)? month(ly)? semana mes semaine mois woche monat settimana mese")
OPEN_ENDED = _any_of(r"before after until from pre post antes despues depois avant apres vor nach")
SERVICE_DATE = _any_of(
    r"(service|business|operating|operation|operational|traffic|transit)\s?(date|day) betriebstag"
)
TOTAL = _any_of(r"(sub)?total\w* sum summe gesamt totaal 合计 总计 合計 합계")
KEY = _any_of("id code no number num")
_DESCRIPTIVE = _any_of(
    r"card serial\w* line route zone year month week weekday day quarter lat latitude lon lng "
    r"longitude fare amount price cost balance gate device vehicle trip seq sequence direction "
    r"(column|unnamed)\s\d+ index"
)
_DERIVED = _any_of(r"average avg mean median percent\w* pct revenue promedio moyenne durchschnitt")
# Alone these name an action; among other words, as in "Off peak", they do not.
_ACTION = r"((tap|tag|touch|check|swipe|gate)(ped|ged|ed|d)? ?)?"
_GOES_IN = re.compile(rf"{_ACTION}(in|on)|board(ed)?|entrance|entered")
_GOES_OUT = re.compile(rf"{_ACTION}(out|off|uit)|alight(ed)?|exited")
_ONLY_TOTAL = re.compile(
    rf"((grand|system|network|daily) )?({TOTAL.pattern})( general| geral)?|all( stations| stops)?"
)


def folded(name: str) -> str:
    """A name without its case, accents and punctuation.

    >>> folded("LÍNEA_A"), folded("stopID")
    ('linea a', 'stop id')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    bare = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare).casefold()))


def says(name: str, words: re.Pattern[str]) -> bool:
    return bool(words.search(folded(name)))


def describes(name: str) -> bool:
    """Whether a column of numbers under this name says what its row is, and counts nobody.

    >>> describes("Line"), describes("card_no"), describes("Line 2 Depot"), describes("Full fare")
    (True, True, False, False)
    """
    words = folded(name)
    return bool(_DESCRIPTIVE.fullmatch(words) or KEY.fullmatch(words.rpartition(" ")[2]))


def is_derived(name: str) -> bool:
    """Whether a column of numbers under this name is worked out from riders, as an average is."""
    return "%" in name or says(name, _DERIVED)


def means_exits(name: str) -> bool:
    return says(name, EXITS) and not says(name, ENTRIES)


def is_entry(action: str) -> bool:
    return says(action, ENTRIES) or bool(_GOES_IN.fullmatch(folded(action)))


def is_exit(action: str) -> bool:
    """
    >>> is_exit("Check-out"), is_exit("OFF"), is_exit("Off peak"), is_exit("Outbound")
    (True, True, False, False)
    """
    return means_exits(action) or bool(_GOES_OUT.fullmatch(folded(action)))


def names_riders(name: str) -> bool:
    return any(says(name, words) for words in (RIDERS, ENTRIES, EXITS))


def is_total(name: str) -> bool:
    """
    >>> is_total("Grand Total:"), is_total("Total Garage")
    (True, False)
    """
    return bool(_ONLY_TOTAL.fullmatch(folded(name)))


def may_be_total(name: str) -> bool:
    """Only its riders tell "Red Line Total" from "Total Garage"."""
    return is_total(name) or says(name, TOTAL)
