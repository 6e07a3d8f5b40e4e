"""What settings are made of: checked value types, and a model that refuses unknown keys."""

import re
from collections.abc import Callable
from decimal import Decimal
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from airflow_crowder.core.errors import suggest

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")
# The options of pyarrow.fs that hold no secret. Any other may be a signature or a token.
_URL_OPTIONS = ("endpoint_override", "region", "scheme", "project_id", "user", "enable_tls")


def plain_url(url: str) -> str:
    """Refuse a URL that may hold a secret, since locations reach the ledger, logs and XCom."""
    place, query = split_options(url)
    options = [name for name, _ in parse_qsl(query[1:], keep_blank_values=True)]
    if re.search(r"://[^/:@]*:(?!\d+/).*@", place) or "@" in query or not set(options) <= set(_URL_OPTIONS):
        raise ValueError(
            f"must hold no credentials, and no options but {', '.join(_URL_OPTIONS)}. "
            "Put credentials in a connection or the environment"
        )
    return url


def split_options(location: str) -> tuple[str, str]:
    """Split a location into its place and a URL's ``?options``."""
    place, mark, options = location.partition("?") if "://" in location else (location, "", "")
    return place, mark + options


def inside(folder: str, name: str) -> str:
    """Return the location of ``name`` in a folder, with the folder's URL options."""
    place, options = split_options(folder)
    return f"{place.rstrip('/')}/{name}{options}"


def _absolute(location: str, info: ValidationInfo | None) -> str:
    if "://" in location:
        return plain_url(location)
    folder = info.context["folder"] if info and info.context else Path.cwd()
    return str(folder / Path(location).expanduser())


def ledger_url(ledger: str, info: ValidationInfo | None) -> str:
    """Return the SQLAlchemy URL for a ledger as a user writes it."""
    if ledger.startswith(("postgresql", "postgres:")) and "://" in ledger:
        if re.search(r"://[^:/]*:[^@]*@[^?]*@", ledger):  # the rest would be shown as the host's name
            raise ValueError("has an @ in its password. Write it as %40")
        return "postgresql+psycopg://" + ledger.partition("://")[2]
    path = ledger.removeprefix("sqlite:///")
    if "://" in path or path in ("", ":memory:"):
        raise ValueError("must be the path of an SQLite file, or a postgresql:// URL")
    return "sqlite:///" + _absolute(path, info)


def table_suffix(location: str) -> str:
    if not split_options(location)[0].lower().endswith(TABLE_SUFFIXES):
        raise ValueError(f"must end in one of {', '.join(TABLE_SUFFIXES)}")
    return location


def _text_encoding(name: str) -> str:
    try:
        TextIOWrapper(BytesIO(), encoding=name)
    except LookupError:
        raise ValueError("is no text encoding. Common ones are utf-8, cp1252 and utf-16") from None
    return "utf-8-sig" if name.lower() in ("utf-8", "utf8") else name


def _importable(function: Any) -> Any:
    if not callable(function) and not (isinstance(function, str) and all(function.partition(":"))):
        raise ValueError('must be written as "module:function"')
    return function


def _not_pem_text(path: Any) -> Any:
    if isinstance(path, str) and "-----BEGIN" in path:
        raise ValueError("must be the path of a PEM file, not its text")
    return path


def listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


def as_text(location: Any) -> Any:
    return str(location) if isinstance(location, Path) else location


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(listed), Field(min_length=1)]
Location = Annotated[Text, BeforeValidator(as_text), AfterValidator(_absolute)]
PemFile = Annotated[Location, BeforeValidator(_not_pem_text)]
Encoding = Annotated[str, AfterValidator(_text_encoding)]
Function = Annotated[str | Callable[..., Any], BeforeValidator(_importable)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Money = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=6)]


class Settings(BaseModel):
    """The base of all settings. They are immutable, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                hint = suggest(str(key), cls.model_fields)
                raise PydanticCustomError(
                    "unknown_key", "`{key}` is not a setting. {hint}", {"key": key, "hint": hint}
                )
        return given


def conflict(key: str, problem: str) -> PydanticCustomError:
    """Build the error for a setting that contradicts another, so that it points at ``key``'s line."""
    return PydanticCustomError("conflict", "`{key}` {problem}", {"key": key, "problem": problem})
