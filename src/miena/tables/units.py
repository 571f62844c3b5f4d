"""The units in which clinics write loads, so that like ones can be compared."""

# Base unit -> spellings, in lower case -> how many of the base unit one of them is.
_UNITS: dict[str, dict[str, float]] = {
    "kg": {
        "kg kgs kilo kilos kilogram kilograms": 1,
        "g gr gram grams": 0.001,
        "lb lbs pound pounds": 0.45359237,
        "oz ounce ounces": 0.028349523125,
    },
    "n": {"n newton newtons": 1, "kn": 1000, "kgf kp": 9.80665, "lbf": 4.4482216152605},
    "nm": {"nm n·m n-m": 1, "ncm": 0.01},
    "w": {"w watt watts": 1, "kw": 1000},
    "m": {
        "m metre metres meter meters": 1,
        "mm": 0.001,
        "cm": 0.01,
        "km": 1000,
        'in inch inches "': 0.0254,
        "ft foot feet": 0.3048,
    },
    "km/h": {"km/h kmh kph": 1, "m/s": 3.6, "m/min": 0.06, "mph": 1.609344},
    "s": {
        "s sec secs second seconds": 1,
        "ms": 0.001,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
    },
    "°": {"° º deg degree degrees": 1},
    "%": {"% percent": 1},
    "reps": {"rep reps repetition repetitions": 1},
}
_BASES = {
    spelling: (base, factor)
    for base, units in _UNITS.items()
    for spellings, factor in units.items()
    for spelling in spellings.split()
}


def base_unit(unit: str) -> tuple[str, float]:
    """("kg", 0.001) for "g". A unit that is not known is its own base."""
    return _BASES.get(unit.lower().removesuffix("."), (unit, 1))


def is_unit(text: str) -> bool:
    return base_unit(text)[0] in _UNITS
