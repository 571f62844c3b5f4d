"""Times in ISO 8601 as people read them, in this machine's time zone."""

from datetime import datetime


def day(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%d %b %Y}".lstrip("0")


def hour(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%H:%M}"


def moment(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%d %B %Y, %H:%M %Z}".lstrip("0")
