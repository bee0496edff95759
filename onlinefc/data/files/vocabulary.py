"""The words that exports use for months, zones, units and time columns."""

import re
import unicodedata

from onlinefc.data.column_names import unaccented as unaccented
from onlinefc.data.column_names import words_of as words_of

_MONTH_NAMES = (
    "january januar januari janvier janv janner enero ene gennaio gen janeiro",
    "february februar februari fevrier fevr fev febrero febbraio fevereiro",
    "march marts mars marz maerz mrz maart mrt marzo marco",
    "april avril avr abril abr aprile",
    "may maj mai mei mayo maggio mag maio",
    "june juni juin junio giugno giu junho",
    "july juli juillet juil julio luglio lug julho",
    "august augusti augustus aout aou agosto ago",
    "september sept septembre septiembre settembre set setembro",
    "october oktober okt octobre octubre ottobre ott outubro out",
    "november novembre noviembre novembro",
    "december dezember dez desember des decembre diciembre dicembre dic dezembro",
)
MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in (names[:3], *names.split())
}

WEEKDAY = (
    "(?:mon|tue|wed|thu|fri|sat|sun|man|tir|tis|ons|tor|fre|lor|son|die|mit|don|sam|lun|mar|mer"
    "|jeu|ven|dim|mie|jue|vie|sab|dom|gio|maa|din|woe|vri|zat|zon)[a-z]*|mo|di|mi|do|fr|sa|so"
)

CURRENCY = r"[$€£¥]|kr\.?|dkk|sek|nok|eur|usd|gbp|chf"
UNIT = (
    r"[kmg]?(?:wh?|j|vah?|varh?|btu|cal)(?:/(?:h|m2))?|°\s?[cfk]?|deg\s?[cf]?|[cfkvalh%]"
    r"|[ns]?m3(?:/h)?|m?mbtu|k?gal|k?lbs?|ft3|[hm]cf|dth|ton-?h(?:rs?)?"
    rf"|l/[hs]|m/s|km/h|mph|[hk]?pa|m?bar|mm|kg|ppm|lux|therms?|ccf|units|{CURRENCY}"
)

_UNITS_IN_WORDS = {
    r"^(?:deg(?:rees)?|°) ?(?=[cfk])": "",
    "^kilo ?(?=watt)": "k",
    "^mega ?(?=watt)": "m",
    "watt[- ]?(?:hours?|stunden?)$": "wh",
    "watts?$": "w",
    "^celsius$": "c",
    "^fahrenheit$": "f",
    "^gallons?$": "gal",
    "^lit(?:re|er)s?$": "l",
    "^cubic met(?:re|er)s?$": "m3",
    "^cubic f(?:ee|oo)t$": "ft3",
    "^therms$": "therm",
}

BLANKS = ("", "NA", "NaN", "nan", "null", "NULL", "None")
PLACEHOLDER = re.compile(
    r"#.*|[-–—?*.]+|n[./]?[avd]\.?|nan|null|none|nil|missing|no data|err(or)?|unavailable|unknown"
)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TIME = _set(
    "t ds ts dt time timestamp datetime date stamp epoch unix unixtime tid tidspunkt dato datum"
    " zeit zeitstempel zeitpunkt horodate fecha tijd yyyymmdd"
)
HOUR = _set(
    "hour hr hh he time tid klokken uhrzeit zeit stunde heure hora ora uur tijd timme aika godzina"
)
PERIOD = _set("period periode periodo interval sp")
MINUTE = _set("minute min minut")
YEAR = _set("year yr yyyy jahr annee ar ano anno jaar vuosi")
MONTH = _set("month mo mm monat mois maned manad mes mese maand kuukausi")
DAY = _set("day dy dd tag jour dag dia giorno paiva")


def unit_key(unit: str) -> str:
    """A unit in one spelling, for comparing.

    >>> unit_key("[kWh]"), unit_key("m³"), unit_key("Kilowatt hours"), unit_key("deg C")
    ('kwh', 'm3', 'kwh', 'c')
    """
    key = unaccented(unit).lower().strip("[]() ")
    for words, symbol in _UNITS_IN_WORDS.items():
        key = re.sub(words, symbol, key)
    return key


def tidy(name: object) -> str:
    """A name as it would be typed: composed accents, single spaces, no byte-order mark."""
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())
